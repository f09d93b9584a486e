subdir('event')
subdir('language')

broker_deps = [curl, event, language, replication, sodium]
broker = declare_dependency(
    link_with: static_library(
        'broker',
        files(
            'api/buses.c',
            'api/call.c',
            'api/paging.c',
            'api/publish.c',
            'api/read.c',
            'api/router.c',
            'api/subscribers.c',
            'api/tags.c',
            'broker.c',
            'commit/checkpoint.c',
            'commit/committer.c',
            'commit/genesis.c',
            'commit/node.c',
            'commit/retention.c',
            'delivery/courier.c',
            'delivery/cursor.c',
            'delivery/dispatcher.c',
            'delivery/runner.c',
            'state/apply_log.c',
            'state/apply_resource.c',
            'state/catalog.c',
            'state/command.c',
            'state/resource.c',
            'state/state.c',
            'targets/address_guard.c',
            'targets/http_client.c',
            'targets/webhook.c',
            'worker.c',
        ),
        implicit_include_directories: false,
        dependencies: broker_deps,
    ),
    dependencies: broker_deps,
)
