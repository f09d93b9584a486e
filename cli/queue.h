/* The commands under `trestle queue` that have files of their own. */
#pragma once

#include "protocol/shape.h"

#define TASKS_LISTED_MAX 10

int queue_peek(int argc, char **argv);
int queue_redrive(int argc, char **argv);
int queue_moves(int argc, char **argv);
int queue_policy(int argc, char **argv); /* policy.c */
int queue_send(int argc, char **argv);   /* queue_messages.c, as are the rest */
int queue_receive(int argc, char **argv);
int queue_delete_message(int argc, char **argv);
int queue_release(int argc, char **argv);

/* Prints `struct received_message`s. */
void queue_print_messages(const struct list *messages, bool json);
