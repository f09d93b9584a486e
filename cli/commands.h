/* The subcommands, each in the file of its name. argv[0] is that name, and the result is the exit
 * status: EXIT_SUCCESS, EXIT_FAILURE or EXIT_USAGE. */
#pragma once

int command_trestle(int argc, char **argv); /* The root, in commands.c. */
int command_serve(int argc, char **argv);
int command_config(int argc, char **argv);
int command_audit(int argc, char **argv);
int command_bus(int argc, char **argv);
int command_subscriber(int argc, char **argv);
int command_rule(int argc, char **argv);
int command_archive(int argc, char **argv);
int command_replay(int argc, char **argv);
int command_pipe(int argc, char **argv);
int command_source(int argc, char **argv);
int command_partner(int argc, char **argv);
int command_offer(int argc, char **argv); /* In partner.c. */
int command_connection(int argc, char **argv);
int command_destination(int argc, char **argv);
int command_tag(int argc, char **argv);
int command_registry(int argc, char **argv);
int command_discoverer(int argc, char **argv); /* In registry.c. */
int command_queue(int argc, char **argv);
int command_schema(int argc, char **argv);
int command_publish(int argc, char **argv);
int command_tail(int argc, char **argv);
int command_read(int argc, char **argv);
int command_export(int argc, char **argv);
int command_import(int argc, char **argv);
int command_unmatched(int argc, char **argv);
int command_trace(int argc, char **argv);
int command_failures(int argc, char **argv);
int command_redrive(int argc, char **argv); /* In failures.c, as is the next. */
int command_discard(int argc, char **argv);
int command_contract(int argc, char **argv);
int command_account(int argc, char **argv);
int command_key(int argc, char **argv);
int command_keyring(int argc, char **argv);
int command_cluster(int argc, char **argv);
int command_backup(int argc, char **argv);
int command_backups(int argc, char **argv);
int command_restore(int argc, char **argv);
int command_verify(int argc, char **argv);
int command_doctor(int argc, char **argv);
int command_match(int argc, char **argv);
int command_eval(int argc, char **argv);
int command_completion(int argc, char **argv);
int command_manual(int argc, char **argv);
