#include "broker/language/casing.h"
#include "broker/language/explain.h"
#include "tests/unit/language/crowd.h"

/* A NULL reason means that the pattern is valid. */
static void check_reason(const char *text, const char *reason) {
    g_autoptr(EventPattern) pattern = NULL;
    struct error error;
    int r = pattern_compile(requote(text), PATTERN_STANDARD, &pattern, &error);
    if (reason)
        assert_fails(r, &error, EINVAL, reason);
    else
        assert_ok(r, &error);
}

static void test_reasons(void) {
    static const char *const cases[][2] = {
        {"[{'a':[1]}]", "Filter is not an object"},
        {"{}", "Empty objects are not allowed"},
        {"{'a':[{}]}", "Empty objects are not allowed"},
        {"{'a':[],'b':1}", "Empty arrays are not allowed"},
        {"{'b':1,'a':[]}", "\"b\" must be an object or an array"},
        {"{'a':[[1]]}", "Match value must be"},
        {"{'a':[1e999]}", "Invalid JSON"},
        {"{'a':['\xff']}", "not UTF-8"},
        {"{'a':[{'exists':1}]}", "true or false"},
        {"{'a':[{'prefix':'a','suffix':'b'}]}", "Only one key"},
        {"{'a':[{'wildcard':'é**'}]}", "Consecutive wildcard characters at pos 3"},
        {"{'a':[{'wildcard':'\\\\**'}]}", NULL},
        {"{'a':[{'wildcard':'a\\\\'}]}", "Invalid escape"},
        {"{'a':[{'wildcard':'\\\\a'}]}", "Invalid escape"},
        {"{'a':[{'cidr':'x/1/2'}]}", "Malformed CIDR, one '/' required"},
        {"{'a':[{'cidr':'x/y'}]}", "Malformed CIDR, mask bits must be an integer"},
        {"{'a':[{'cidr':'1.2.3.4/32'}]}", "IPv4 mask bits must be < 32"},
        {"{'a':[{'cidr':'::/128'}]}", "IPv6 mask bits must be < 128"},
        {"{'a':[{'numeric':['>',1,'>',2]}]}", "Bad numeric range operator: >"},
        {"{'a':[{'numeric':['>=',1,'<=',1]}]}", "Bottom must be less than top"},
        {"{'a':[{'numeric':['<',1,'>',0]}]}", "Too many elements"},
        {"{'a':[{'numeric':['=','1']}]}", "Value of = must be numeric"},
        {"{'a':[{'anything-but':[]}]}", "Empty arrays are not allowed"},
        {"{'a':[{'anything-but':[1,'a']}]}", "mixed type"},
        {"{'a':[{'anything-but':{'cidr':'::/1'}}]}", "Unsupported anything-but pattern: cidr"},
        {"{'$or':[{'a':[1]}]}", "two or more objects"},
        {"{'$or':[{'a':[1]},{'b':{'regex':[1]}}]}", "regex is reserved"},
        {"{'$or':[{'a':[1]},{'b':[1]}],'prefix':[1]}", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        check_reason(cases[i][0], cases[i][1]);
}

static void test_limits(void) {
    AUTO_ARENA a = {0};
    check_reason(arena_printf(&a, "{'a':['%s']}", repeat(&a, "é", 4086).data).data, NULL);
    check_reason(arena_printf(&a, "{'a':['%s']}", repeat(&a, "é", 4087).data).data,
                 "longer than 4096 characters");
    check_reason(arena_printf(&a, "{%s'':[0]}", repeat(&a, "'':[0],", 584).data).data, NULL);

    const char *ten =
        arena_printf(&a, "'$or':[%s{'a':[1]}]", repeat(&a, "{'a':[1]},", 9).data).data;
    check_reason(arena_printf(&a, "{%s,%s,%s}", ten, ten, ten).data, NULL);
    check_reason(arena_printf(&a, "{'$or':[{%s,%s,%s},{'b':[1]}]}", ten, ten, ten).data,
                 "Or operator is producing over 1000 rule combinations");
    check_reason(arena_printf(&a, "{'$or':[{%s,%s},{%s,%s}]}", ten, ten, ten, ten).data, NULL);
}

static void test_complexity(void) {
    const char *too_complex = "Rule is too complex";
    check_reason("{'a':[{'wildcard':'*aaaaaaaaa'}]}", NULL);
    check_reason("{'a':[{'wildcard':'*aaaaaaaaaa'}]}", too_complex);
    check_reason("{'a':[{'wildcard':'*:*:*:*:*:event-bus/'}]}", NULL);
    check_reason("{'a':[{'wildcard':'*:*:*:*:*:event-bus/*'}]}", too_complex);
    check_reason("{'a':[{'wildcard':'*aaaaa'},{'anything-but':{'wildcard':'*aaaa'}}]}",
                 too_complex);
    check_reason("{'a':[{'wildcard':'*aaaaa'}],'b':[{'wildcard':'*aaaa'}]}", NULL);
    check_reason("{'a':[{'wildcard':'*aaaaa'}],'a':[{'wildcard':'*aaaa'}]}", NULL);
}

static void test_corners(void) {
    g_assert_true(matches_alone("{'a':[{'numeric':['>',1e308]}]}", "{'a':1e999}"));
    g_assert_true(matches_alone("{'a':[1e20]}", "{'a':100000000000000000000}"));
    g_assert_true(matches_alone("{'a\\u0000b':['\\u0000']}", "{'a\\u0000b':'\\u0000'}"));
    g_assert_false(matches_alone("{'a':[{'cidr':'1.0.0.0/8'}]}", "{'a':'1.2.3.4\\u0000'}"));
    g_assert_false(matches_alone("{'a':[{'exists':true}]}", "7"));
    g_assert_true(matches_alone("{'a':[1]}", "[{'a':2},{'a':1}]"));
    g_assert_true(matches_alone("{'a':[{'equals-ignore-case':'Ⅷⓐİ'}]}", "{'a':'ⅷⒶi̇'}"));
    g_assert_false(matches_alone("{'a':[{'equals-ignore-case':'ss'}]}", "{'a':'ß'}"));
}

static bool folds_alike(struct slice a, struct slice b) {
    AUTO_BUFFER folded_a = {0};
    AUTO_BUFFER folded_b = {0};
    casing_add_folded(&folded_a, a);
    casing_add_folded(&folded_b, b);
    return slice_equal(buffer_slice(&folded_a), buffer_slice(&folded_b));
}

/* The index finds any-case terms by the folded form, so a gap here would lose events. */
static void test_every_character_folds_like_its_cases(void) {
    for (gunichar c = 1; c <= 0x10ffff; c++) {
        if (!g_unichar_isalpha(c) || g_unichar_type(c) == G_UNICODE_OTHER_LETTER)
            continue;
        char bytes[8];
        struct slice text = slice_make(bytes, g_unichar_to_utf8(c, bytes));
        g_autofree char *lower = c == 0x3a3 ? g_strdup("σ") : g_utf8_strdown(bytes, (int)text.size);
        g_autofree char *upper = g_utf8_strup(bytes, (int)text.size);
        for (size_t i = 0; i < 2; i++) {
            struct slice form = slice_from_string(i ? lower : upper), rest = form;
            g_assert_true(folds_alike(text, form));
            g_assert_true(casing_take_prefix(&rest, text) && rest.size == 0);
            g_assert_true(casing_has_suffix(form, text));
        }
    }
}

static void test_explanations(void) {
    static const char *const cases[][3] = {
        {"{'s':['x'],'detail-type':['order.created']}", "{'s':'x','detail-type':'order.crated'}",
         "detail-type is 'order.crated'; the pattern wants 'order.created'|"},
        {"{'b':{'c':[1,2]},'a':[{'prefix':'x'}]}", "{'a':[1,2,3,4,5,6,7]}",
         "b.c is missing; the pattern wants one of [1,2]|"
         "a has 1, 2, 3, 4, 5 and 2 more; the pattern wants {'prefix':'x'}|"},
        {"{'a':[1],'b':[1]}", "{'a':{'x':1},'b':[]}",
         "a is an object; the pattern wants 1|"
         "b is an array with no plain values; the pattern wants 1|"},
        {"{'a':[{'exists':false}]}", "{'a':null}", "a is null; the pattern wants it to be absent|"},
        {"{'a.b':[{'exists':false}]}", "{'a':[{'b':1}]}",
         "a.b is 1; the pattern wants it to be absent|"},
        {"{'a':{'x':[1],'y':[2]}}", "{'a':[{'x':1},{'y':2}]}",
         "a.x and a.y do not match within one element of their array|"},
        {"{'$or':[{'a':[1],'b':[1]},{'c':[1],'d':[1]}]}", "{'c':1,'d':2}",
         "d is 2; the pattern wants 1|"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        AUTO_CROWD crowd = {0};
        AUTO_ARENA arena = {0};
        AUTO_BUFFER all = {0};
        const struct member *member = crowd_add(&crowd, requote(cases[i][0]));
        struct slice event = requote(cases[i][1]);
        g_autoptr(yyjson_doc) doc = yyjson_read(event.data, event.size, 0);
        struct explanation e = pattern_explain(member->pattern, yyjson_doc_get_root(doc), &arena);
        for (size_t j = 0; j < e.count; j++) {
            g_assert_true(slice_starts_with(e.mismatches[j].text, e.mismatches[j].field));
            buffer_printf(&all, "%.*s|", SLICE_ARGS(e.mismatches[j].text));
        }
        assert_slices_equal(buffer_slice(&all), requote(cases[i][2]));
    }
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/pattern/reasons", test_reasons);
    g_test_add_func("/pattern/limits", test_limits);
    g_test_add_func("/pattern/complexity", test_complexity);
    g_test_add_func("/pattern/corners", test_corners);
    g_test_add_func("/pattern/every-character-folds-like-its-cases",
                    test_every_character_folds_like_its_cases);
    g_test_add_func("/pattern/explanations", test_explanations);
    return g_test_run();
}
