executable(
    'trestle-counting',
    'compiles.c',
    objects: trestle.extract_all_objects(recursive: false),
    implicit_include_directories: false,
    dependencies: [commands, get_option('b_sanitize') == 'thread' ? race_aids : []],
    link_args: '-Wl,--wrap=jsonata_compile',
)
