#include "broker/language/explain.h"
#include "tests/unit/language/crowd.h"

/* The valid vectors that have run, for the test that combines them. */
static GPtrArray *valid;

static void test_alone(yyjson_val *vector) {
    struct slice text = json_member_text(vector, "pattern");
    if (yyjson_is_str(yyjson_obj_get(vector, "expect"))) {
        struct event_pattern *pattern;
        struct error error;
        assert_fails(pattern_compile(text, PATTERN_STANDARD, &pattern, &error), &error, EINVAL,
                     "Event pattern is not valid. Reason: ");
        if (yyjson_obj_get(vector, "message"))
            assert_slice(json_member_text(vector, "message"), error.text);
        return;
    }
    struct slice event = json_member_text(vector, "event");
    bool expected = json_member_is_true(vector, "expect");
    AUTO_CROWD crowd = {0};
    const struct member *member = crowd_add(&crowd, text);
    g_assert_cmpuint(crowd_check(&crowd, event), ==, expected);

    AUTO_ARENA arena = {0};
    g_autoptr(yyjson_doc) doc = yyjson_read(event.data, event.size, 0);
    struct explanation explanation =
        pattern_explain(member->pattern, yyjson_doc_get_root(doc), &arena);
    g_assert_cmpint(explanation.verdict, ==, expected ? VERDICT_YES : VERDICT_NO);
    g_assert_cmpint(explanation.count == 0, ==, expected);

    g_autofree char *copy = yyjson_val_write(vector, 0, NULL);
    g_ptr_array_add(valid, yyjson_read(copy, strlen(copy), 0));
}

static void test_combined(void) {
    if (valid->len == 0) {
        g_test_skip("no vectors have run");
        return;
    }
    AUTO_CROWD crowd = {0};
    for (size_t i = 0; i < valid->len; i++)
        crowd_add(&crowd, json_member_text(yyjson_doc_get_root(valid->pdata[i]), "pattern"));
    for (size_t i = 0; i < valid->len; i++) {
        yyjson_val *vector = yyjson_doc_get_root(valid->pdata[i]);
        /* The reference is too slow to check every pair. */
        (random_below(50) ? crowd_match : crowd_check)(&crowd, json_member_text(vector, "event"));
        const struct member *member = crowd.members->pdata[i];
        g_assert_cmpint(member->hit, ==, json_member_is_true(vector, "expect"));
    }
}

static void free_vector(void *doc) {
    yyjson_doc_free(doc);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_autoptr(GPtrArray) vectors = valid = g_ptr_array_new_with_free_func(free_vector);
    vectors_add("/vectors/alone", "patterns.jsonl", test_alone);
    g_test_add_func("/vectors/together/in-one-matcher", test_combined);
    return g_test_run();
}
