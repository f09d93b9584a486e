# The program for a build with -Db_sanitize=thread: see scripts/races.
wrapped = []
foreach name : [
    'g_atomic_rc_box_release',
    'g_atomic_rc_box_release_full',
    'g_cond_wait',
    'g_cond_wait_until',
    'g_mutex_lock',
    'g_mutex_unlock',
    'g_once_init_enter',
    'g_once_init_leave',
    'g_rw_lock_reader_lock',
    'g_rw_lock_reader_unlock',
    'g_rw_lock_writer_lock',
    'g_rw_lock_writer_unlock',
]
    wrapped += '-Wl,--wrap=' + name
endforeach

race_aids = declare_dependency(
    link_whole: static_library(
        'race-aids',
        'bare_close.c',
        'glib_order.c',
        dependencies: glib,
        build_by_default: false,
    ),
    link_args: wrapped,
)

executable(
    'trestle',
    objects: trestle.extract_all_objects(recursive: false),
    dependencies: [commands, race_aids],
    build_by_default: false,
)
