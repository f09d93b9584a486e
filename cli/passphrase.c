#include "cli/passphrase.h"

#include <stdio.h>
#include <termios.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/interrupt.h"
#include "cli/text_file.h"

#define NEW_CHARS_MIN 12
#define BYTES_MAX (4 * KiB) /* A terminal's line is no longer. */

static int ask(const char *prompt, struct arena *arena, struct slice *ret, struct error *error) {
    struct termios usual;
    if (tcgetattr(STDIN_FILENO, &usual) < 0)
        return error_set(
            error, ENOTTY,
            "there is no terminal to ask for the passphrase; give --passphrase-file, or the "
            "systemd credential " PASSPHRASE_CREDENTIAL);
    struct termios quiet = usual;
    quiet.c_lflag &= ~(tcflag_t)ECHO;
    tcsetattr(STDIN_FILENO, TCSAFLUSH, &quiet);
    (void)fputs(prompt, stderr);
    char *line = arena_alloc(arena, BYTES_MAX);
    ssize_t size = interrupt_wait(STDIN_FILENO, -1) ? read(STDIN_FILENO, line, BYTES_MAX) : 0;
    tcsetattr(STDIN_FILENO, TCSANOW, &usual);
    (void)fputc('\n', stderr);
    *ret = slice_trim(slice_make(line, MAX(size, 0)));
    return ret->size > 0 ? 0 : error_set(error, ECANCELED, "no passphrase was given");
}

static int type_in(bool is_new, struct arena *arena, struct slice *ret, struct error *error) {
    int r = ask(is_new ? "New passphrase: " : "Passphrase: ", arena, ret, error);
    struct slice again = *ret;
    if (r == 0 && is_new)
        r = ask("The same again: ", arena, &again, error);
    return r < 0 || slice_equal(*ret, again) ? r
                                             : error_set(error, EINVAL, "the passphrases differ");
}

int passphrase_get(const char *path, bool is_new, struct arena *arena, struct slice *ret,
                   struct error *error) {
    const char *credentials = g_getenv("CREDENTIALS_DIRECTORY");
    if (!path && credentials)
        path = arena_printf(arena, "%s/" PASSPHRASE_CREDENTIAL, credentials).data;
    struct slice text = SLICE("");
    int r = path ? text_file_read(path, BYTES_MAX, arena, &text, error)
                 : type_in(is_new, arena, &text, error);
    if (r < 0)
        return r;
    text = slice_trim(text);
    const char *origin = !path ? "the terminal" : g_str_equal(path, "-") ? "standard input" : path;
    if (memchr(text.data, '\n', text.size) || memchr(text.data, '\r', text.size))
        return error_set(error, EINVAL, "the passphrase from %s has more than one line", origin);
    if (!g_utf8_validate_len(text.data, text.size, NULL))
        return error_set(error, EINVAL, "the passphrase from %s is not UTF-8", origin);
    g_autofree char *composed = g_utf8_normalize(text.data, (gssize)text.size, G_NORMALIZE_NFC);
    *ret = arena_copy(arena, slice_from_string(composed));
    if (is_new && text_length(*ret) < NEW_CHARS_MIN)
        return error_set(error, EINVAL, "a new passphrase needs at least %d characters",
                         NEW_CHARS_MIN);
    return 0;
}
