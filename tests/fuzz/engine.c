/* Joins a target to libFuzzer. Time is the process's CPU time, so a busy machine changes nothing.
 *
 * Flipping a byte seldom leaves JSON or an expression whole, so half of all mutations work on
 * phrases: a word, a quoted string, or brackets with all that is between them. */
#include <signal.h>
#include <sys/time.h>

#include "tests/fuzz/fuzz.h"

#define INPUT_SECONDS_MAX 3

/* The linker picks it, and the program has its name. */
extern const struct fuzz_target chosen_target;

size_t LLVMFuzzerMutate(char *data, size_t size, size_t size_max);
int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const char *data, size_t size);
size_t LLVMFuzzerCustomMutator(char *data, size_t size, size_t size_max, unsigned seed);
size_t LLVMFuzzerCustomCrossOver(const char *data, size_t size, const char *other,
                                 size_t other_size, char *out, size_t size_max, unsigned seed);

static volatile sig_atomic_t seconds_on_input;
static GPtrArray *words;

static void on_second(int number) {
    if (++seconds_on_input > INPUT_SECONDS_MAX)
        abort();
}

/* `ulimit -t` ends the run, and libFuzzer prints its totals. */
static void on_time_up(int number) {
    (void)raise(SIGUSR1);
}

/* White space parts the words, which may have C's escapes. */
static void load_words(const char *name) {
    g_autofree char *path = g_build_filename(WORDS_FOLDER, name, NULL);
    g_autofree char *text = NULL;
    g_assert_true(g_file_get_contents(path, &text, NULL, NULL));
    g_auto(GStrv) parts = g_strsplit_set(text, " \n", -1);
    for (char **part = parts; *part; part++) {
        if (**part)
            g_ptr_array_add(words, g_strcompress(*part));
    }
}

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    g_test_init(&(int){1}, &(char **){(char *[]){**argv, NULL}}, NULL);
    words = g_ptr_array_new();
    load_words("common");
    load_words(program_invocation_short_name);
    (void)signal(SIGPROF, on_second);
    (void)signal(SIGXCPU, on_time_up);
    return setitimer(ITIMER_PROF, &(struct itimerval){{.tv_sec = 1}, {.tv_sec = 1}}, NULL);
}

int LLVMFuzzerTestOneInput(const char *data, size_t size) {
    seconds_on_input = 0;
    fuzz_run(&chosen_target, slice_make(data, size));
    return 0;
}

static size_t below(size_t bound) {
    return bound > 0 ? (uint32_t)g_test_rand_int() % bound : 0;
}

static bool is_among(char byte, const char *set) {
    return byte && strchr(set, byte);
}

static size_t phrase_size(struct slice text) {
    size_t size = 0;
    while (size < text.size &&
           (g_ascii_isalnum(text.data[size]) || is_among(text.data[size], "$_")))
        size++;
    if (size > 0)
        return size;
    int depth = 0;
    bool is_quoted = false;
    do {
        char byte = text.data[size++];
        size += is_quoted && byte == '\\';
        is_quoted ^= byte == '"';
        depth += is_quoted ? 0 : is_among(byte, "[{(") - is_among(byte, "]})");
    } while (size < text.size && (is_quoted || depth > 0));
    return MIN(size, text.size);
}

/* Of any depth, and only by chance inside a string. */
static struct slice pick_phrase(struct slice text) {
    struct slice picked = slice_make(text.data, 0);
    for (size_t count = 0; text.size > 0;) {
        char first = *text.data;
        size_t size = phrase_size(text);
        if (!is_among(first, "]}),: \n") && below(++count) == 0)
            picked = slice_make(text.data, size);
        slice_take(&text, is_among(first, "[{(") ? 1 : size);
    }
    return picked.size > 2 && *picked.data == '"' && below(3) == 0
               ? pick_phrase(slice_make(picked.data + 1, picked.size - 2))
               : picked;
}

/* Writes `text` to `out` with `phrase` beside, or in place of, one of its own. 0: it is too long.
 */
static size_t graft(struct slice text, struct slice phrase, char *out, size_t size_max) {
    struct slice old = pick_phrase(text);
    AUTO_BUFFER result = {0};
    buffer_add(&result, slice_take(&text, old.data - text.data));
    buffer_add(&result, phrase);
    size_t way = below(8);
    if (way < 2)
        buffer_add_byte(&result, ',');
    else if (way > 2)
        slice_take(&text, old.size);
    buffer_add(&result, text);
    if (result.size > size_max)
        return 0;
    memcpy(out, buffer_slice(&result).data, result.size);
    return result.size;
}

size_t LLVMFuzzerCustomMutator(char *data, size_t size, size_t size_max, unsigned seed) {
    struct slice text = slice_make(data, size);
    if (chosen_target.invent && below(100) == 0) {
        AUTO_BUFFER fresh = {0};
        chosen_target.invent(&fresh);
        size = MIN(fresh.size, size_max);
        memcpy(data, buffer_slice(&fresh).data, size);
        return size;
    }
    if (below(2))
        return LLVMFuzzerMutate(data, size, size_max);
    return graft(text,
                 below(3) ? slice_from_string(words->pdata[below(words->len)]) : pick_phrase(text),
                 data, size_max);
}

size_t LLVMFuzzerCustomCrossOver(const char *data, size_t size, const char *other,
                                 size_t other_size, char *out, size_t size_max, unsigned seed) {
    if (below(3))
        return 0; /* libFuzzer draws again, so this sets how often it happens. */
    return graft(slice_make(data, size), pick_phrase(slice_make(other, other_size)), out, size_max);
}
