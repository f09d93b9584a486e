scratch_store = declare_dependency(
    link_with: static_library(
        'scratch',
        files('scratch.c'),
        implicit_include_directories: false,
        dependencies: [storage, test_support],
    ),
    dependencies: storage,
)
unit_tests += {
    'storage': {
        'names': ['block_cache', 'bus_log', 'dedup_window', 'group_table', 'journal', 'keyring', 'seal'],
        'uses': scratch_store,
    },
}
