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
        'aws_file.c',
        'bus.c',
        'cluster.c',
        'cluster_recover.c',
        'cluster_status.c',
        'event_input.c',
        'failures.c',
        'interrupt.c',
        'main.c',
        'match.c',
        'options.c',
        'position.c',
        'profile.c',
        'publish.c',
        'publisher.c',
        'report.c',
        'resources.c',
        'selection.c',
        'serve.c',
        'session.c',
        'signing_secret.c',
        'steps.c',
        'subscriber.c',
        'subscriber_changes.c',
        'subscriber_create.c',
        'subscriber_lag.c',
        'subscriber_place.c',
        'subscriber_update.c',
        'tail.c',
    ),
    implicit_include_directories: false,
    dependencies: [broker, client],
    install: true,
)
