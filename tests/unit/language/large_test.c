/* The largest and deepest input, on which a plain search would not end. */
#include "base/limits.h"
#include "broker/language/explain.h"
#include "tests/unit/language/crowd.h"

static enum verdict decide(const char *pattern, const char *event) {
    AUTO_CROWD crowd = {0};
    AUTO_ARENA arena = {0};
    const struct member *member = crowd_add(&crowd, requote(pattern));
    struct slice text = requote(event);
    g_autoptr(yyjson_doc) doc = yyjson_read(text.data, text.size, 0);
    enum verdict verdict =
        pattern_explain(member->pattern, yyjson_doc_get_root(doc), &arena).verdict;
    g_assert_cmpuint(crowd_match(&crowd, text), ==, verdict == VERDICT_YES);
    g_assert_cmpuint(crowd.undecided, ==, verdict == VERDICT_UNDECIDED);
    return verdict;
}

static void test_huge_arrays(void) {
    AUTO_ARENA a = {0};
    const char *pattern = "{'a':{'x':[1],'y':[1]},'b':{'x':[1],'y':[1],'z':[{'exists':false}]}}";
    const char *good = repeat(&a, "{'x':1,'y':1},", 20000).data;
    const char *bad = repeat(&a, "{'x':1},{'y':1},{'x':1,'y':1,'z':1},", 20000).data;
    g_assert_cmpint(decide(pattern, arena_printf(&a, "{'a':[%s0],'b':[%s0]}", good, bad).data), ==,
                    VERDICT_NO);
    g_assert_cmpint(
        decide(pattern, arena_printf(&a, "{'a':[%s0],'b':[%s{'x':1,'y':1}]}", good, bad).data), ==,
        VERDICT_YES);
}

static void test_deep_nesting(void) {
    AUTO_ARENA a = {0};
    size_t depth = JSON_DEPTH_MAX - 2;
    /* At each level, `a` can take the bare leaf or go deeper. */
    const char *pattern = "{'a':[1],'a.x':[1],'a.y':[{'exists':false}]}";
    const char *open = repeat(&a, "[1,{'y':1},", depth).data, *close = repeat(&a, "]", depth).data;
    g_assert_cmpint(decide(pattern, arena_printf(&a, "{'a':%s{'x':1}%s}", open, close).data), ==,
                    VERDICT_YES);
    g_assert_cmpint(decide(pattern, arena_printf(&a, "{'a':%s{'x':1,'y':1}%s}", open, close).data),
                    ==, VERDICT_NO);

    const char *nested =
        arena_printf(&a, "%s[1]%s", repeat(&a, "{'':", 818).data, repeat(&a, "}", 818).data).data;
    g_assert_cmpint(decide(nested, nested), ==, VERDICT_YES);
    g_assert_cmpint(decide(nested, "{'':{}}"), ==, VERDICT_NO);
}

static void test_many_patterns_on_one_array(void) {
    AUTO_CROWD crowd = {0};
    AUTO_BUFFER event = {0};
    buffer_add(&event, SLICE("{'items':["));
    for (int i = 0; i < 10000; i++) {
        g_autofree char *pattern = g_strdup_printf("{'items':{'kind':['x'],'id':[{'wildcard':'*<%d>"
                                                   "*'}],'n':[{'numeric':['>',%d,'<',%d]}]}}",
                                                   i, i - 1, i + 1);
        crowd_add(&crowd, requote(pattern));
        buffer_printf(&event, "{'kind':'%c','id':'a<%d>b','n':%d},", i % 4 ? 'y' : 'x', i, i);
    }
    buffer_add(&event, SLICE("0]}"));
    g_assert_cmpuint(crowd_match(&crowd, requote(buffer_string(&event))), ==, 2500);
    for (size_t i = 0; i < crowd.members->len; i++)
        g_assert_cmpint(((struct member *)crowd.members->pdata[i])->hit, ==, i % 4 == 0);
}

static void test_a_thousand_combinations(void) {
    AUTO_BUFFER pattern = {0};
    AUTO_BUFFER event = {0};
    buffer_add(&pattern, SLICE("{'a':{"));
    for (int field = 0; field < 3; field++) {
        buffer_printf(&pattern, "%s'$or':[", field ? "," : "");
        for (int i = 0; i < 10; i++)
            buffer_printf(&pattern, "{'f%d':[%d]}%c", field, i, i < 9 ? ',' : ']');
    }
    buffer_add(&pattern, SLICE("}}"));
    buffer_add(&event, SLICE("{'a':["));
    for (int i = 0; i < 6000; i++)
        buffer_printf(&event, "{'f%d':%d,'f%d':%d},", i % 3, i % 10, (i + 1) % 3, i / 10 % 10);
    g_autofree char *without = g_strconcat(buffer_string(&event), "0]}", NULL);
    g_autofree char *with = g_strconcat(buffer_string(&event), "{'f0':9,'f1':9,'f2':9}]}", NULL);
    g_assert_cmpint(decide(buffer_string(&pattern), without), ==, VERDICT_NO);
    g_assert_cmpint(decide(buffer_string(&pattern), with), ==, VERDICT_YES);
}

/* Every element meets every combination, but for one field that should be absent. A search of each
 * combination in turn would take 1,000 combinations x 130 fields x 30,000 elements. */
static void test_combinations_that_fail_late(void) {
    AUTO_BUFFER pattern = {0};
    AUTO_BUFFER items = {0};
    AUTO_ARENA a = {0};
    buffer_add(&pattern, SLICE("{'a':{"));
    for (int i = 0; i < 130; i++)
        buffer_printf(&pattern, "'z%x':[{'exists':false}],", i);
    for (int i = 0; i < 30; i++)
        buffer_printf(&pattern, "%s{'%c':[%d,1]}%s", i % 10 ? "" : "'$or':[", 'w' + i / 10, i % 10,
                      i == 29       ? "]}}"
                      : i % 10 == 9 ? "],"
                                    : ",");
    for (int i = 0; i < 30000; i++)
        buffer_printf(&items, "{'w':1,'x':1,'y':1,'z%x':1},", i % 130);
    static const struct {
        const char *last;
        enum verdict verdict;
    } cases[] = {
        {"0", VERDICT_NO},
        {"{'w':9,'x':9,'y':9}", VERDICT_YES},
        /* A few repeated keys do not put the whole event past the bound. */
        {"{'w':[[9],[0]],'w':[[8]],'x':1}", VERDICT_NO},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *event =
            arena_printf(&a, "{'a':[%s%s]}", buffer_string(&items), cases[i].last).data;
        g_assert_cmpint(decide(buffer_string(&pattern), event), ==, cases[i].verdict);
    }
}

/* Each repeat of the key is an array that can serve only one of the fields. */
static enum verdict share_out(int fields, int arrays) {
    AUTO_BUFFER pattern = {0};
    AUTO_BUFFER array = {0};
    for (int i = 0; i < fields; i++) {
        buffer_printf(&pattern, "%c'a.f%d':[1]", i ? ',' : '{', i);
        buffer_printf(&array, "%s{'f%d':1}", i ? "," : "'a':[", i);
    }
    buffer_add_byte(&pattern, '}');
    buffer_add(&array, SLICE("],"));
    AUTO_ARENA a = {0};
    return decide(
        buffer_string(&pattern),
        arena_printf(&a, "{%s'z':0}", repeat(&a, buffer_string(&array), arrays).data).data);
}

static void test_repeated_keys(void) {
    g_assert_cmpint(share_out(6, 5), ==, VERDICT_NO);
    g_assert_cmpint(share_out(20, 20), ==, VERDICT_YES);
    g_assert_cmpint(share_out(3, 10000), ==, VERDICT_YES);
    g_assert_cmpint(share_out(20, 19), ==, VERDICT_UNDECIDED);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/large/huge-arrays", test_huge_arrays);
    g_test_add_func("/large/deep-nesting", test_deep_nesting);
    g_test_add_func("/large/many-patterns-on-one-array", test_many_patterns_on_one_array);
    g_test_add_func("/large/a-thousand-combinations", test_a_thousand_combinations);
    g_test_add_func("/large/combinations-that-fail-late", test_combinations_that_fail_late);
    g_test_add_func("/large/repeated-keys", test_repeated_keys);
    return g_test_run();
}
