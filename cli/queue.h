/* The commands under `trestle queue` that have files of their own. */
#pragma once

int queue_peek(int argc, char **argv);
int queue_redrive(int argc, char **argv);
