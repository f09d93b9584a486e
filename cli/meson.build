# Signed calls to the API, for the commands and the benchmark.
client_deps = [curl, model]
client = declare_dependency(
    link_with: static_library(
        'client',
        files('client.c'),
        implicit_include_directories: false,
        dependencies: client_deps,
    ),
    dependencies: client_deps,
)

trestle = executable(
    'trestle',
    files(
        'main.c',
        'options.c',
    ),
    implicit_include_directories: false,
    dependencies: [client],
    install: true,
)
