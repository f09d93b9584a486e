# The daemon as a later release would be, as far as formats go. Its own object comes before the
# libraries, so storage/format_range.c is left out.
executable(
    'trestle-next',
    'format_range.c',
    objects: trestle.extract_all_objects(recursive: false),
    implicit_include_directories: false,
    dependencies: [commands, get_option('b_sanitize') == 'thread' ? race_aids : []],
)
