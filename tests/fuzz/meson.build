# NAME is the `struct fuzz_target fuzz_NAME`, with its dictionary in words/NAME and inputs in cases/NAME/.
fuzz_targets = [
    'avro',
    'command',
    'journal',
    'json_schema',
    'jsonata',
    'link',
    'pattern',
    'peer',
    'policy',
    'protobuf',
    'request',
    'schedule',
    'segment',
    'sigv4',
    'template',
    'text',
]

fuzz_list = ''
foreach name : fuzz_targets
    fuzz_list += ' X(@0@)'.format(name)
endforeach

fuzz_deps = [commands, crowd, test_support]
fuzz = declare_dependency(
    link_with: static_library(
        'fuzz',
        files(
            'formats.c',
            'fuzz.c',
            'languages.c',
            'peers.c',
            'requests.c',
            'stand_ins.c',
            'storage.c',
        ),
        implicit_include_directories: false,
        dependencies: fuzz_deps,
    ),
    dependencies: fuzz_deps,
    link_args: [
        '-Wl,-u,stand_in_ms,--wrap=clock_steady_ms,--wrap=log_line,--wrap=mesh_dial',
        '-Wl,--wrap=uv_read_start,--wrap=uv_tcp_open,--wrap=uv_try_write',
    ],
)

test(
    'fuzz-replay',
    executable(
        'fuzz-replay',
        'replay.c',
        c_args: [
            '-DTARGETS=' + fuzz_list,
            '-DCASES_FOLDER="@0@"'.format(meson.current_source_dir() / 'cases'),
        ],
        implicit_include_directories: false,
        dependencies: fuzz,
    ),
    args: ['--tap'],
    protocol: 'tap',
    suite: 'unit',
    timeout: 300,
)

# Only scripts/fuzz builds these, with clang.
engine = static_library(
    'engine',
    'engine.c',
    c_args: '-DWORDS_FOLDER="@0@"'.format(meson.current_source_dir() / 'words'),
    build_by_default: false,
    implicit_include_directories: false,
    dependencies: base,
)
foreach name : fuzz_targets
    executable(
        name,
        link_whole: engine,
        link_args: [
            '-fsanitize=fuzzer',
            '-Wl,-u,fuzz_@0@,--defsym=chosen_target=fuzz_@0@'.format(name),
        ],
        build_by_default: false,
        dependencies: fuzz,
    )
endforeach
