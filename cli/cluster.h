/* The commands under `trestle cluster` that have files of their own. */
#pragma once

int cluster_status(int argc, char **argv);  /* cluster_status.c */
int cluster_recover(int argc, char **argv); /* cluster_recover.c */
