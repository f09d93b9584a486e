# The recorder stands in front of the sanitizers' own interceptors, so it is built without them.
powercut_options = {
    'include_directories': root,
    'implicit_include_directories': false,
    'dependencies': glib,
    'override_options': ['b_sanitize=none'],
    'gnu_symbol_visibility': 'hidden',
}
powercut_recorder = static_library(
    'calls',
    'interpose.c',
    'recorder.c',
    pic: true,
    kwargs: powercut_options,
)
powercut_shared = static_library('ledger', 'cut.c', 'ledger.c', pic: true, kwargs: powercut_options)

shared_module(
    'recorder',
    link_whole: powercut_recorder,
    link_with: powercut_shared,
    kwargs: powercut_options,
)
executable('powercut', 'main.c', link_with: powercut_shared, kwargs: powercut_options)

test(
    'powercut',
    executable(
        'powercut_test',
        'powercut_test.c',
        link_whole: powercut_recorder,
        link_with: powercut_shared,
        kwargs: powercut_options,
    ),
    protocol: 'tap',
    suite: 'unit',
)
