storage_deps = [base, lmdb, xxhash, zstd]
storage = declare_dependency(
    link_with: static_library(
        'storage',
        files(
            'block.c',
            'block_cache.c',
            'bus_log.c',
            'bus_log_checkpoint.c',
            'dedup_index.c',
            'dedup_window.c',
            'disk.c',
            'excerpt.c',
            'folder.c',
            'group_table.c',
            'incoming.c',
            'journal.c',
            'journal_recover.c',
            'log_reader.c',
            'log_writer.c',
            'segment.c',
            'store.c',
            'store_overlay.c',
        ),
        implicit_include_directories: false,
        dependencies: storage_deps,
    ),
    dependencies: storage_deps,
)
