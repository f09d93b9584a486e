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

commands_library = static_library(
    'commands',
    files(
        'account.c',
        'accounts.c',
        'audit.c',
        'bus.c',
        'bus_classic.c',
        'bus_policy.c',
        'bus_share.c',
        'cluster.c',
        'cluster_recover.c',
        'cluster_status.c',
        'commands.c',
        'config_file.c',
        'configuration.c',
        'completion.c',
        'completion_words.c',
        'contract.c',
        'doctor.c',
        'event_input.c',
        'eval.c',
        'export.c',
        'export_line.c',
        'failures.c',
        'help.c',
        'import.c',
        'interrupt.c',
        'key.c',
        'keyring.c',
        'keyring_add.c',
        'keys.c',
        'manual.c',
        'match.c',
        'names.c',
        'options.c',
        'position.c',
        'profile.c',
        'progress.c',
        'publish.c',
        'publisher.c',
        'publishing.c',
        'queue.c',
        'queue_peek.c',
        'queue_redrive.c',
        'queues.c',
        'read.c',
        'reading.c',
        'report.c',
        'resources.c',
        'rest_target.c',
        'rules.c',
        'schema.c',
        'selection.c',
        'serve.c',
        'session.c',
        'settings.c',
        'settings_table.c',
        'signing_secret.c',
        'size.c',
        'steps.c',
        'subscriber.c',
        'subscriber_changes.c',
        'subscriber_create.c',
        'subscriber_lag.c',
        'subscriber_logs.c',
        'subscriber_place.c',
        'subscriber_revoke.c',
        'subscriber_update.c',
        'tail.c',
        'text_file.c',
        'trace.c',
        'unmatched.c',
    ),
    implicit_include_directories: false,
    c_args: '-Wno-missing-field-initializers',
    dependencies: [broker, client],
)
commands = declare_dependency(link_with: commands_library, dependencies: [broker, client])

trestle = executable(
    'trestle',
    files('main.c'),
    implicit_include_directories: false,
    dependencies: commands,
    install: true,
)

man_page = custom_target(
    output: 'trestle.1',
    command: [trestle, 'manual'],
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man1',
)

# Shell: the file's name, and its folder.
completions = {
    'bash': ['trestle.bash', 'bash-completion/completions'],
    'zsh': ['_trestle', 'zsh/site-functions'],
    'fish': ['trestle.fish', 'fish/vendor_completions.d'],
}
foreach shell, place : completions
    custom_target(
        output: place[0],
        command: [trestle, 'completion', shell],
        capture: true,
        install: true,
        install_dir: get_option('datadir') / place[1],
    )
endforeach
