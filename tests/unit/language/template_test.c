/* For legibility, a ' in these texts stands for a double quote. */
#include "broker/language/template.h"

#include "protocol/json.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/vectors.h"

#define HEAD                                                                                       \
    "{'version':'0','id':'i','detail-type':'T','source':'s','account':'1','time':'t',"             \
    "'region':'r','resources':['R']"
#define EVENT                                                                                      \
    HEAD ",'detail':{'s':'x','n':1.50,'big':12345678901234567890123,'t':true,'z':null,"            \
         "'o':{'a':'b','c':[1,'d'],'e':{}},'l':['A','B'],'q':'a\\'b\\\\c\\u000a<s>é'}}"

static struct error error;

static int compile(struct slice text, bool is_for_pipe, struct arena *a, struct template **ret) {
    const char *keys[] = {"s", "n", "big", "t", "z", "o", "l", "q", "none"};
    struct pair paths[G_N_ELEMENTS(keys) + 1] = {{SLICE("each"), SLICE("$.detail.l[*]")}};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        paths[i + 1] =
            (struct pair){slice_from_string(keys[i]), arena_printf(a, "$.detail.%s", keys[i])};
    struct pair constant = {SLICE("name"), SLICE("my\"name")};
    struct template_names names = {"aws.x.", LIST(&constant, 1),
                                   LIST(paths, is_for_pipe ? 0 : G_N_ELEMENTS(paths)), is_for_pipe};
    return template_compile(text, &names, a, ret, &error);
}

static int render(const struct template *t, struct slice event, size_t effort, struct buffer *out) {
    g_autoptr(yyjson_doc) doc = yyjson_read(event.data, event.size, YYJSON_READ_NUMBER_AS_RAW);
    return template_render(t, &(struct template_input){yyjson_doc_get_root(doc), 1500, effort},
                           out);
}

/* NULL: any output will do. */
static void assert_renders(const struct template *t, const char *expected) {
    AUTO_ARENA a = {0};
    AUTO_BUFFER out = {0};
    AUTO_BUFFER scratch = {0};
    g_assert_cmpint(render(t, double_quoted(&a, EVENT), SIZE_MAX, &out), ==, 0);
    struct slice text = slice_or(buffer_slice(&out), SLICE(""));
    if (expected)
        assert_slices_equal(text, double_quoted(&a, expected));
    if (template_is_json(t))
        assert_ok(json_check(text, &scratch, &error), &error);
}

static void assert_makes(bool is_for_pipe, const char *text, const char *expected) {
    AUTO_ARENA a = {0};
    struct template *t;
    assert_ok(compile(double_quoted(&a, text), is_for_pipe, &a, &t), &error);
    assert_renders(t, expected);
}

#define assert_rule_makes(...) assert_makes(false, __VA_ARGS__)
#define assert_pipe_makes(...) assert_makes(true, __VA_ARGS__)

static void test_bare(void) {
    assert_rule_makes("[<s>, <n>,<big>,<t>,<z>,<none>]",
                      "['x', 1.50,12345678901234567890123,true,null,'']");
    assert_rule_makes("{'k':<o>,'l':<each>}", "{'k':{'a':'b','c':[1,'d'],'e':{}},'l':['A','B']}");
    assert_rule_makes("<q>", "'a\\'b\\\\c\\u000a<s>é'");
}

static void test_in_string(void) {
    assert_rule_makes("{'k':'<s>/<n>/<t>/<z>/<none>/'}", "{'k':'x/1.50/true/null//'}");
    assert_rule_makes("{'k':'\\'<q>\\\\','m':<s>}", "{'k':'\\'a\\'b\\\\c\\u000a<s>é\\\\','m':'x'}");
    assert_rule_makes("['is <l>']", "['is [\\'A\\',\\'B\\']']");
}

static void test_text(void) {
    assert_rule_makes("'<s> is <n><none>: <o> <l> <each>'",
                      "'x is 1.50: {a:b,c:[1,d],e:{}} [A,B] [A,B]'");
    assert_rule_makes("'one <s>'\n'two <q>'", "'one x'\n'two a\\'b\\\\c\\u000a<s>é'");
    assert_rule_makes("'1 < 2 > 0, <> <<s>> </b> <'", "'1 < 2 > 0, <> <x> </b> <'");
}

static void test_reserved(void) {
    assert_rule_makes("[<aws.x.name>,'<aws.x.name>']", "['my\\'name','my\\'name']");
    assert_rule_makes("<aws.x.event.ingestion-time>", "'1970-01-01T00:00:01.500Z'");
    assert_rule_makes("[<aws.x.event.json>]", "[" EVENT "]");
    assert_rule_makes("<aws.x.event>",
                      "{'id':'i','account':'1','detailType':'T','time':'t',"
                      "'source':'s','region':'r','resources':['R'],'version':'0'}");
}

static void test_refused(void) {
    const char *rows[][2] = {
        {"{'k':<other>}", "invalid placeholder other"},
        {"'<aws.x.other>'", "invalid placeholder aws.x.other"},
        {"{'a<s>' : 1}", "in a key"},
        {"{<s>:1}", "neither JSON"},
        {"is <s>", "neither JSON"},
        {"'open <s>", "neither JSON"},
        {"'a' <s>", "neither JSON"},
        {"[<n><n>]", "neither JSON"},
        {"[1<n>]", "neither JSON"},
        {"'C:\\<s>'", "lone backslash"},
        {"['\\<s>']", "neither JSON"},
        {"['\\u00<s>']", "neither JSON"},
        {" \n", "neither JSON"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        AUTO_ARENA a = {0};
        struct template *t;
        assert_fails(compile(double_quoted(&a, rows[i][0]), false, &a, &t), &error, EINVAL,
                     rows[i][1]);
    }
}

static void test_pipes(void) {
    assert_pipe_makes("{'k':<$.detail.s>,'m':'<b>'}", "{'k':'x','m':'<b>'}");
    assert_pipe_makes("is <$.detail.s><$.none>, <$.detail.l>", "is x, ['A','B']");
    assert_pipe_makes("<$.detail.s>", "x");
}

static void test_constants_and_paths(void) {
    AUTO_ARENA a = {0};
    assert_renders(template_of_constant(double_quoted(&a, "{ 'k': '<s>' }"), &a), "{ 'k': '<s>' }");
    assert_renders(template_of_path(SLICE("$.detail.s"), false, &a), "'x'");
    assert_renders(template_of_path(SLICE("$.none"), false, &a), "{}");
    assert_renders(template_of_path(SLICE("$.none[*]"), false, &a), "[]");
    assert_renders(template_of_path(SLICE("$.detail.s"), true, &a), "x");
    assert_renders(template_of_path(SLICE("$.none"), true, &a), "");
    g_assert_null(template_of_path(SLICE("detail"), false, &a));
}

static void test_limits(void) {
    AUTO_ARENA a = {0};
    AUTO_BUFFER out = {0};
    struct template *t;
    struct slice event =
        arena_printf(&a, "{\"detail\":{\"s\":\"%s\"}}", repeat(&a, "0123456789", 100000).data);
    assert_ok(compile(arena_printf(&a, "\"%s\"", repeat(&a, "<s>", 100).data), false, &a, &t),
              &error);
    g_assert_cmpint(render(t, event, 1000, &out), ==, -ETIME);
    out.size = 0;
    g_assert_cmpint(render(t, event, SIZE_MAX, &out), ==, -E2BIG);
    g_assert_cmpuint(out.size, <, TEMPLATE_OUTPUT_BYTES_MAX + event.size);
}

/* Whatever compiles as JSON gives JSON, whichever values stand in it. */
static void test_random(void) {
    const char *parts[] = {"'",  "'", "'",   "'",   "[",      "]",      "{'k':",
                           "}",  ",", ":",   "\\",  "\\u00",  "<",      ">",
                           "1",  " ", "<q>", "<o>", "<none>", "<each>", "<aws.x.name>",
                           "<n>"};
    size_t json_count = 0;
    for (int round = 0; round < 20000; round++) {
        AUTO_ARENA a = {0};
        g_autoptr(GString) text = g_string_new("");
        for (size_t count = 1 + random_below(7); count > 0; count--)
            g_string_append(text, parts[random_below(G_N_ELEMENTS(parts))]);
        struct template *t;
        if (compile(double_quoted(&a, text->str), false, &a, &t) < 0)
            continue;
        json_count += template_is_json(t);
        assert_renders(t, NULL);
    }
    g_assert_cmpuint(json_count, >, 500);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/template/bare", test_bare);
    g_test_add_func("/template/in-string", test_in_string);
    g_test_add_func("/template/text", test_text);
    g_test_add_func("/template/reserved", test_reserved);
    g_test_add_func("/template/refused", test_refused);
    g_test_add_func("/template/pipes", test_pipes);
    g_test_add_func("/template/constants-and-paths", test_constants_and_paths);
    g_test_add_func("/template/limits", test_limits);
    g_test_add_func("/template/random", test_random);
    return g_test_run();
}
