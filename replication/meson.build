replication_deps = [storage, raft]
replication = declare_dependency(
    link_with: static_library(
        'replication',
        files('replica.c'),
        implicit_include_directories: false,
        dependencies: replication_deps,
    ),
    dependencies: replication_deps,
)
