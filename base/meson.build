base_deps = [glib, threads, uv]
base = declare_dependency(
    link_with: static_library(
        'base',
        files(
            'arena.c',
            'budget.c',
            'buffer.c',
            'cgroup.c',
            'clock.c',
            'descriptors.c',
            'error.c',
            'histogram.c',
            'iso_time.c',
            'journald.c',
            'log.c',
            'log_file.c',
            'loop.c',
            'spelling.c',
            'text.c',
        ),
        include_directories: root,
        implicit_include_directories: false,
        dependencies: base_deps,
    ),
    include_directories: root,
    dependencies: base_deps,
)
