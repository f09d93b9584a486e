# Linked whole, so that its fakes come before the libraries' own functions.
simulator = declare_dependency(
    link_whole: static_library(
        'simulator',
        files(
            'faults/clocks.c',
            'faults/crashes.c',
            'faults/disks.c',
            'faults/faults.c',
            'faults/links.c',
            'faults/membership.c',
            'faults/traps.c',
            'faults/wounds.c',
            'machine/aligned_calls.c',
            'machine/dice.c',
            'machine/drive.c',
            'machine/fiber.c',
            'machine/file_calls.c',
            'machine/host.c',
            'machine/inode.c',
            'machine/lmdb_calls.c',
            'machine/network.c',
            'machine/path_calls.c',
            'machine/process_calls.c',
            'machine/record.c',
            'machine/socket_calls.c',
            'machine/table_file.c',
            'machine/thread_calls.c',
            'machine/uv_handles.c',
            'machine/uv_loop.c',
            'machine/uv_tcp.c',
            'machine/webhook_calls.c',
            'runner.c',
            'world/buses.c',
            'world/caller.c',
            'world/fleet.c',
            'world/ledger.c',
            'world/plan.c',
            'world/publisher.c',
            'world/reader.c',
            'world/story.c',
            'world/subscribers.c',
            'world/verdict.c',
        ),
        # The fortified longjmp refuses to change stacks.
        c_args: '-U_FORTIFY_SOURCE',
        implicit_include_directories: false,
        dependencies: broker,
    ),
    dependencies: broker,
)

trestle_sim = executable(
    'trestle-sim',
    'main.c',
    implicit_include_directories: false,
    dependencies: simulator,
)

test(
    'sim',
    executable(
        'sim_test',
        'sim_test.c',
        implicit_include_directories: false,
        dependencies: simulator,
    ),
    depends: trestle_sim,
    # Meson's default fills every allocation, which for whole journals triples the time.
    env: {'MALLOC_PERTURB_': '0'},
    protocol: 'tap',
    suite: 'sim',
    timeout: 600,
)
