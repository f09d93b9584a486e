#include "protocol/shape.h"

#include "tests/unit/support/check.h"

struct entry {
    bool set;
    struct slice name;
};

struct request {
    bool set;
    struct slice name, word, slow, colour, secret;
    struct number size;
    struct list entries, labels;
    struct entry hidden;
};

/* clang-format off */
static const struct shape name = STRING_OF(.min = 2, .max = 4);
static const struct shape word = STRING_OF(PATTERN("[a-z]+|\\u00e9"));
static const struct shape slow = STRING_OF(PATTERN("(a+)+b?"));
static const struct shape colour = ENUM_OF("RED", "GREEN");
static const struct shape secret = STRING_OF(.max = 1, .sensitive = true);
static const struct shape size = INTEGER_OF(.min = 0, .max = 10);
static const struct shape entry = STRUCTURE_OF(struct entry, REQUIRED(name, "FullName", name));
static const struct shape hidden =
    SENSITIVE_STRUCTURE_OF(struct entry, OPTIONAL(name, "Name", name));
static const struct shape entries = LIST_OF(entry, .min = 1, .max = 2);
static const struct shape labels = MAP_OF(word, name);
static const struct shape request = STRUCTURE_OF(struct request,
    OPTIONAL(name, "Name", name),
    OPTIONAL(word, "Word", word),
    OPTIONAL(slow, "Slow", slow),
    OPTIONAL(colour, "Colour", colour),
    OPTIONAL(secret, "Secret", secret),
    OPTIONAL(size, "Size", size),
    OPTIONAL(entries, "Entries", entries),
    OPTIONAL(labels, "Labels", labels),
    OPTIONAL(hidden, "Hidden", hidden));
/* clang-format on */

static struct error error;

#define VALIDATE(...) shape_validate(&request, &(struct request){.set = true, __VA_ARGS__}, &error)
#define assert_valid(...) assert_ok(VALIDATE(__VA_ARGS__), &error)
#define assert_invalid(value, rule, ...)                                                           \
    assert_fails(VALIDATE(__VA_ARGS__), &error, FAULT_INVALID_INPUT,                               \
                 "1 validation error detected: Value " value                                       \
                 " failed to satisfy constraint: Member must " rule)

static void test_length_counts_characters(void) {
    assert_valid(.name = SLICE("ab"));
    assert_valid(.name = SLICE("😀😀😀😀"));
    assert_invalid("'' at 'name'", "have length greater than or equal to 2", .name = SLICE(""));
    assert_invalid("'😀' at 'name'", "have length greater than or equal to 2", .name = SLICE("😀"));
    assert_invalid("'abcde' at 'name'", "have length less than or equal to 4",
                   .name = SLICE("abcde"));
}

static void test_range(void) {
    assert_valid(.size = NUMBER(0));
    assert_valid(.size = NUMBER(10));
    assert_invalid("'-1' at 'size'", "have value greater than or equal to 0", .size = NUMBER(-1));
    assert_invalid("'11' at 'size'", "have value less than or equal to 10", .size = NUMBER(11));
}

#define WORD_RULE "satisfy regular expression pattern: [a-z]+|\\u00e9"

static void test_pattern_matches_the_whole(void) {
    assert_valid(.word = SLICE("abc"));
    assert_valid(.word = SLICE("é"));
    assert_invalid("'abc1' at 'word'", WORD_RULE, .word = SLICE("abc1"));
    assert_invalid("'1é' at 'word'", WORD_RULE, .word = SLICE("1é"));
    assert_invalid("'abc\\x0a' at 'word'", WORD_RULE, .word = SLICE("abc\n"));
    assert_invalid("'abc\\x00' at 'word'", WORD_RULE, .word = SLICE("abc\0"));
}

/* Without a limit on backtracking, this would never end. */
static void test_pattern_gives_up(void) {
    AUTO_ARENA a = {0};
    struct slice good = repeat(&a, "a", 200);
    assert_valid(.slow = good);
    assert_fails(VALIDATE(.slow = arena_printf(&a, "%s!", good.data)), &error, FAULT_INVALID_INPUT,
                 "regular expression");
}

static void test_enum(void) {
    assert_valid(.colour = SLICE("GREEN"));
    assert_invalid("'red' at 'colour'", "satisfy enum value set: [RED, GREEN]",
                   .colour = SLICE("red"));
}

static void test_lists(void) {
    struct entry items[3] = {{true, SLICE("ab")}, {.set = true}, {true, SLICE("ab")}};
    assert_valid(.entries = LIST(items, 1));
    assert_invalid("at 'entries'", "have length greater than or equal to 1",
                   .entries = LIST(items, 0));
    assert_invalid("at 'entries'", "have length less than or equal to 2",
                   .entries = LIST(items, 3));
    assert_invalid("at 'entries.2.member.fullName'", "not be null", .entries = LIST(items, 2));
    items[1].set = false;
    assert_invalid("at 'entries.2.member'", "not be null", .entries = LIST(items, 2));
}

static void test_maps(void) {
    struct pair label = {SLICE("key"), SLICE("ab")};
    assert_valid(.labels = LIST(&label, 1));
    label.value = SLICE("a");
    assert_invalid("'a' at 'labels.1.member'", "have length", .labels = LIST(&label, 1));
    label.key = SLICE("KEY");
    assert_invalid("'KEY' at 'labels.1.member'", WORD_RULE, .labels = LIST(&label, 1));
}

static void test_sensitive_values_are_left_out(void) {
    assert_invalid("at 'secret'", "have length", .secret = SLICE("password"));
    assert_invalid("at 'hidden.name'", "have length", .hidden = {true, SLICE("password")});
}

static void test_long_values_are_cut(void) {
    AUTO_ARENA a = {0};
    assert_fails(VALIDATE(.name = repeat(&a, "水", 5000)), &error, FAULT_INVALID_INPUT,
                 "...' at 'name' failed to satisfy constraint: Member must have length less");
    g_assert_true(g_utf8_validate(error.text, -1, NULL));
    assert_fails(VALIDATE(.name = repeat(&a, "\n", 5000)), &error, FAULT_INVALID_INPUT,
                 "...' at 'name' failed to satisfy constraint: Member must have length less");
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/validate/length-counts-characters", test_length_counts_characters);
    g_test_add_func("/validate/range", test_range);
    g_test_add_func("/validate/pattern-matches-the-whole", test_pattern_matches_the_whole);
    g_test_add_func("/validate/pattern-gives-up", test_pattern_gives_up);
    g_test_add_func("/validate/enum", test_enum);
    g_test_add_func("/validate/lists", test_lists);
    g_test_add_func("/validate/maps", test_maps);
    g_test_add_func("/validate/sensitive-values-are-left-out", test_sensitive_values_are_left_out);
    g_test_add_func("/validate/long-values-are-cut", test_long_values_are_cut);
    return g_test_run();
}
