#pragma once

/* The hidden command that the shells' scripts call with the command line up to the cursor. It
 * prints "files", "folders" or "words", and then for each word that fits a line of it, a tab and
 * its meaning. After --option= the words are the values alone. */
int completion_words(int argc, char **argv);
