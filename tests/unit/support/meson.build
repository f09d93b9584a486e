test_support = declare_dependency(
    link_with: static_library(
        'test_support',
        files('check.c', 'values.c', 'vectors.c'),
        c_args: '-DSHARED_FOLDER="@0@"'.format(meson.project_source_root() / '..' / 'shared'),
        implicit_include_directories: false,
        dependencies: protocol,
    ),
    dependencies: protocol,
)
