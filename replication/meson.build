replication_deps = [protocol, raft, sodium, storage]
replication = declare_dependency(
    link_with: static_library(
        'replication',
        files(
            'dialogue.c',
            'handshake.c',
            'history.c',
            'link.c',
            'mesh.c',
            'messages.c',
            'overflow.c',
            'replica.c',
            'replica_election.c',
            'replica_follow.c',
            'replica_lead.c',
            'replica_members.c',
            'replica_raft.c',
            'replica_status.c',
            'roster.c',
            'token.c',
        ),
        implicit_include_directories: false,
        dependencies: replication_deps,
    ),
    dependencies: replication_deps,
)
