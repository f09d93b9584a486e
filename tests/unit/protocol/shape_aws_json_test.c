#include "base/limits.h"
#include "tests/unit/protocol/wire_sample.h"

static const char every_kind[] =
    "{'Text':'é\\'','Blob':'AP8=','Integer':-100,'Flag':false,'Time':1363896240.500,"
    "'Names':['','b'],'tags':{'j':'','k':'v'},'Entries':[{'Text':'t'},{}],"
    "'Attributes':{'a':{'Tags':{'k':'v'}}},'Part':{}}";

static int decode(struct arena *arena, struct slice json, struct sample *ret, struct error *error) {
    *ret = (struct sample){0};
    return shape_from_aws_json(&sample, json, arena, ret, error);
}

static struct sample decoded(struct arena *arena, const char *json) {
    struct error error;
    struct sample value;
    assert_ok(decode(arena, double_quoted(arena, json), &value, &error), &error);
    return value;
}

static void assert_means(const char *json, const char *canonical) {
    AUTO_ARENA arena = {0};
    struct sample value = decoded(&arena, json);
    assert_json(&value, canonical);
}

static void assert_refused(const char *json, const char *message) {
    AUTO_ARENA arena = {0};
    struct error error;
    struct sample value;
    assert_fails(decode(&arena, double_quoted(&arena, json), &value, &error), &error,
                 FAULT_SERIALIZATION, message);
}

static void test_every_kind(void) {
    AUTO_ARENA arena = {0};
    struct sample value = decoded(&arena, every_kind);
    assert_slice(value.text, "é\"");
    assert_slices_equal(value.blob, SLICE("\x00\xff"));
    g_assert_cmpint(number_or(value.integer, 0), ==, -100);
    g_assert_cmpint(number_or(value.flag, 1), ==, 0);
    g_assert_cmpint(number_or(value.time_ms, 0), ==, 1363896240500);
    assert_json(&value, every_kind);
}

static void test_empty_differs_from_absent(void) {
    const char *empty = "{'Text':'','Blob':'','Names':[],'tags':{},'Part':{}}";
    assert_means(empty, empty);
    assert_means("{'Text':null,'Blob':null,'Flag':null,'Names':null,'Part':null}", "{}");
    assert_means("{'Names':[null,'a'],'tags':{'k':null}}", "{'Names':['a'],'tags':{}}");
    assert_means("", "{}");
}

static void test_other_forms(void) {
    assert_means(" {'tags' : {'b':'','ab':'','a':''},\n'New':[{}],'text':1,'Text':'\\u0074'} ",
                 "{'Text':'t','tags':{'a':'','ab':'','b':''}}");
    assert_means("{'Time':-1}", "{'Time':-1.000}");
    assert_means("{'Integer':-9223372036854775808}", "{'Integer':-9223372036854775808}");
    assert_means("{'Text':'a\\u0000\\b'}", "{'Text':'a\\u0000\\u0008'}");
}

static void test_lone_surrogates(void) {
    assert_means("{'Text':'\\ud83d'}", "{'Text':'\uFFFF'}");
    assert_means("{'Text':'\\uDE00\\uD83D\\ud83d\\ude00\\ud83d\\u0041'}",
                 "{'Text':'\uFFFF\uFFFF😀\uFFFFA'}");
    assert_means("{'Text':'\\n\\\\ud800','Names':['\\\\\\ud800']}",
                 "{'Text':'\\u000a\\\\ud800','Names':['\\\\\uFFFF']}");
}

static void test_errors(void) {
    const char *cases[][2] = {
        {"[]", "The body must be an object"},
        {"null", "The body must be an object"},
        {"{} {}", "The body is not valid JSON"},
        {"{'Text':", "The body is not valid JSON"},
        {"{'Text':'\\ud8", "The body is not valid JSON"},
        {"{'Text':'\xff'}", "UTF-8"},
        {"{'Text':'\xed\xa0\x80'}", "UTF-8"},
        {"{'Text':1}", "Text must be a string"},
        {"{'Text':'a','Text':'b'}", "Text must be given only once"},
        {"{'Blob':[]}", "Blob must be base64"},
        {"{'Blob':'AP8'}", "Blob must be base64"},
        {"{'Blob':'A=8='}", "Blob must be base64"},
        {"{'Blob':'A==='}", "Blob must be base64"},
        {"{'Blob':'AP-_'}", "Blob must be base64"},
        {"{'Integer':'1'}", "Integer must be an integer"},
        {"{'Integer':1.5}", "Integer must be an integer"},
        {"{'Integer':9223372036854775808}", "Integer must be an integer of at most 64 bits"},
        {"{'Flag':1}", "Flag must be a boolean"},
        {"{'Time':'now'}", "Time must be a timestamp"},
        {"{'Time':1e308}", "in the years 1 to 9999"},
        {"{'Names':{}}", "Names must be an array"},
        {"{'Names':[1]}", "Names must be a string"},
        {"{'tags':[]}", "tags must be an object"},
        {"{'tags':{'k':'1','j':'2','k':'3'}}", "tags must be a map without repeated keys"},
        {"{'Entries':['a']}", "Entries must be an object"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_refused(cases[i][0], cases[i][1]);
}

static void test_largest_bodies(void) {
    AUTO_ARENA a = {0};
    assert_refused(repeat(&a, "[", HTTP_BODY_BYTES_MAX).data, "more than 200000 values");
    size_t depth = JSON_BODY_VALUES_MAX - 5; /* The object, its two names and the text count too. */
    const char *opening = repeat(&a, "[", depth).data;
    const char *closing = repeat(&a, "]", depth).data;
    assert_means(arena_printf(&a, "{'New':%s%s,'Text':'t'}", opening, closing).data,
                 "{'Text':'t'}");
    assert_refused(arena_printf(&a, "{'Names':%s%s}", opening, closing).data, "must be a string");

    const char *items = repeat(&a, "{},", COLLECTION_ITEMS_MAX - 1).data;
    struct sample value = decoded(&a, arena_printf(&a, "{'Entries':[%s{}]}", items).data);
    g_assert_cmpuint(value.parts.count, ==, COLLECTION_ITEMS_MAX);
    assert_refused(arena_printf(&a, "{'Entries':[%s{},{}]}", items).data,
                   "Entries must be at most 10000 items long");
}

static void test_round_trips(void) {
    for (int i = 0; i < 3000; i++) {
        AUTO_ARENA arena = {0};
        struct sample value = random_sample(&arena);
        assert_survives_json(&value);
    }
}

static void test_mutations(void) {
    AUTO_ARENA arena = {0};
    check_damage(decode, double_quoted(&arena, every_kind), 20000);
    check_damage(decode, SLICE("{\"Text\":\"\\ud83d\\ude00\\\\\\ud83d\\udc00\\ude00\"}"), 5000);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/aws-json/every-kind", test_every_kind);
    g_test_add_func("/aws-json/empty-differs-from-absent", test_empty_differs_from_absent);
    g_test_add_func("/aws-json/other-forms", test_other_forms);
    g_test_add_func("/aws-json/lone-surrogates", test_lone_surrogates);
    g_test_add_func("/aws-json/errors", test_errors);
    g_test_add_func("/aws-json/largest-bodies", test_largest_bodies);
    g_test_add_func("/aws-json/round-trips", test_round_trips);
    g_test_add_func("/aws-json/mutations", test_mutations);
    return g_test_run();
}
