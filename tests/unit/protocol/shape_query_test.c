/* Forms in, and XML out. */
#include <inttypes.h>

#include "base/limits.h"
#include "tests/unit/protocol/wire_sample.h"

static const char every_kind[] =
    "Action=Do&Text=%C3%a9+%26&Blob=AP8%3D&Integer=-100&Flag=false&Time=2013-03-21T20:04:00.5Z&"
    "Name.2=b&Name.1=&Tag.1.Key=k&Tag.1.Value=v&Tag.2.Key=j&Tag.2.Value=&Entry.1.Text=t&"
    "Attribute.1.Name=a&Attribute.1.Value.Tag.1.Key=k&Attribute.1.Value.Tag.1.Value=v&Part.Text=p";

static int decode(struct arena *arena, struct slice form, struct sample *ret, struct error *error) {
    *ret = (struct sample){0};
    struct list fields;
    int r = query_parse_form(form, arena, &fields, error);
    return r < 0 ? r : shape_from_query(&sample, &fields, arena, ret, error);
}

static struct sample decoded(struct arena *arena, const char *form) {
    struct error error;
    struct sample value;
    assert_ok(decode(arena, slice_from_string(form), &value, &error), &error);
    return value;
}

static void assert_means(const char *form, const char *json) {
    AUTO_ARENA arena = {0};
    struct sample value = decoded(&arena, form);
    assert_json(&value, json);
}

static void assert_refused(const char *form, const char *message) {
    AUTO_ARENA arena = {0};
    struct error error;
    struct sample value;
    assert_fails(decode(&arena, slice_from_string(form), &value, &error), &error,
                 FAULT_SERIALIZATION, message);
}

static void test_fields(void) {
    AUTO_ARENA arena = {0};
    struct error error;
    struct list fields;
    assert_ok(query_parse_form(SLICE("z=a=b&&bare&%41+=%00&=e&"), &arena, &fields, &error), &error);
    g_assert_cmpuint(fields.count, ==, 4);
    assert_slice(query_find_field(&fields, "z"), "a=b");
    assert_slice(query_find_field(&fields, "bare"), "");
    assert_slices_equal(query_find_field(&fields, "A "), SLICE("\0"));
    assert_slice(query_find_field(&fields, "A"), NULL);

    assert_ok(query_parse_form((struct slice){0}, &arena, &fields, &error), &error);
    assert_slice(query_find_field(&fields, "z"), NULL);
}

static void test_every_kind(void) {
    assert_means(every_kind,
                 "{'Text':'é &','Blob':'AP8=','Integer':-100,'Flag':false,'Time':1363896240.500,"
                 "'Names':['','b'],'tags':{'j':'','k':'v'},'Entries':[{'Text':'t'}],"
                 "'Attributes':{'a':{'Tags':{'k':'v'}}},'Part':{'Text':'p'}}");
    assert_means("", "{}");
}

static void test_index_order(void) {
    assert_means("Name.10=c&Name.18446744073709551615=d&Name.9=b&Name.1=a",
                 "{'Names':['a','b','c','d']}");
    assert_means("Entry.10.Text=b&Entry.1.Text=a&Entry.1.New=x&Entry-=y&Entry0=z&Entry=",
                 "{'Entries':[{'Text':'a'},{'Text':'b'}]}");
}

static void test_old_clients(void) {
    assert_means("Name=All", "{'Names':['All']}");
    assert_means("Names=&Entries=&Attributes=&Tag=",
                 "{'Names':[],'tags':{},'Entries':[],'Attributes':{}}");
    assert_means("Names=&Name.1=a", "{'Names':['a']}");
    assert_means("Tag.Key=k&Tag.Value=v", "{'tags':{'k':'v'}}");
    assert_means("Tags.1.Key=k&Tags.1.Value=v", "{'tags':{'k':'v'}}");
    assert_means("Attribute.Name=a&Attribute.Value.Text=t", "{'Attributes':{'a':{'Text':'t'}}}");
    assert_means("Attribute.1.Name=a", "{'Attributes':{'a':{}}}");
}

static void test_errors(void) {
    const char *cases[][2] = {
        {"Text=100%", "The field Text has a % without two hexadecimal digits"},
        {"Text=%4g", "The field Text has a % without two hexadecimal digits"},
        {"Text=%ff", "The field Text must be UTF-8 text"},
        {"%ff=a", "The field %ff must be UTF-8 text"},
        {"Text=a&Flag=true&T%65xt=b", "The field Text must be given only once"},
        {"Text.1=a", "Text must be a single value"},
        {"Blob=AP8", "Blob must be base64"},
        {"Integer=", "Integer must be an integer"},
        {"Integer=1.0", "Integer must be an integer"},
        {"Integer=9223372036854775808", "Integer must be an integer of at most 64 bits"},
        {"Flag=1", "Flag must be true or false"},
        {"Time=1363896240", "Time must be a time"},
        {"Part=a", "Part must be followed by a member's name"},
        {"Entry.1=a", "Entry.1 must be followed by a member's name"},
        {"Name.=a", "Name must be followed by an index"},
        {"Name.-1=a", "Name must be followed by an index"},
        {"Name.18446744073709551616=a", "Name must be followed by an index of at most 64 bits"},
        {"Name.1=a&Name.01=b", "must be given only once"},
        {"Name=a&Name.1=b", "Name must be given either with indexes or without"},
        {"Names.1=a&Name.1=b", "Names must be given under only one name"},
        {"Tag.Key=k&Tag.1.Value=v", "Tag must be followed by an index"},
        {"Tag.1.Key=k", "Tag.1 must be given a Key and a Value"},
        {"Attribute.1.Value.Text=t", "Attribute.1 must be given a Name and a Value"},
        {"Tag.1.Key=k&Tag.1.Value=&Tag.2.Key=k&Tag.2.Value=", "a map without repeated keys"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_refused(cases[i][0], cases[i][1]);
}

static void test_largest_forms(void) {
    AUTO_ARENA a = {0};
    AUTO_BUFFER form = {0};
    for (uint64_t i = COLLECTION_ITEMS_MAX; i > 0; i--)
        buffer_printf(&form, "Entry.%" PRIu64 ".Text=%" PRIu64 "&", i * i * i * i, i);
    struct sample value = decoded(&a, buffer_string(&form));
    g_assert_cmpuint(value.parts.count, ==, COLLECTION_ITEMS_MAX);
    for (size_t i = 0; i < value.parts.count; i++)
        assert_slices_equal(((struct part *)value.parts.items)[i].text,
                            arena_printf(&a, "%zu", i + 1));
    buffer_add(&form, SLICE("Text=t"));
    assert_refused(buffer_string(&form), "The form has more than 10000 fields");

    const char *steps = repeat(&a, ".1", HTTP_BODY_BYTES_MAX / 2).data;
    assert_means(arena_printf(&a, "Entry%s=a", steps).data, "{'Entries':[{}]}");
}

static void add_field(struct buffer *form, const char *name, struct slice value) {
    buffer_printf(form, "&%s=", name);
    text_add_percent_encoded(form, value, "");
}

static void test_round_trips(void) {
    for (int i = 0; i < 2000; i++) {
        AUTO_ARENA arena = {0};
        struct sample value = random_sample(&arena);
        const struct pair *tag = value.tags.items;
        AUTO_BUFFER form = {0};
        AUTO_BUFFER blob = {0};
        buffer_printf(&form, "Integer=%" PRId64 "&Flag=%s&Time=", value.integer.value,
                      value.flag.value ? "true" : "false");
        text_add_time(&form, value.time_ms.value, TIME_MILLISECONDS);
        text_add_base64(&blob, value.blob);
        add_field(&form, "Blob", buffer_slice(&blob));
        add_field(&form, "Text", value.text);
        add_field(&form, "Name.1", tag->value);
        add_field(&form, "Tag.1.Key", tag->key);
        add_field(&form, "Tag.1.Value", tag->value);
        struct sample again = decoded(&arena, buffer_string(&form));
        assert_same(&again, &value);
    }
}

static void test_mutations(void) {
    check_damage(decode, slice_from_string(every_kind), 10000);
}

static void assert_xml(const struct sample *value, const char *expected) {
    AUTO_BUFFER xml = {0};
    shape_to_xml(&sample, value, &xml);
    assert_slice(buffer_slice(&xml), expected);
}

static void test_xml(void) {
    AUTO_ARENA arena = {0};
    struct sample value = decoded(&arena, every_kind);
    assert_xml(&value,
               "<Text>é &amp;</Text><Blob>AP8=</Blob><Integer>-100</Integer><Flag>false</Flag>"
               "<Time>2013-03-21T20:04:00.500Z</Time><Name></Name><Name>b</Name>"
               "<Tag><Key>j</Key><Value></Value></Tag><Tag><Key>k</Key><Value>v</Value></Tag>"
               "<Entry><Text>t</Text></Entry><Attribute><Name>a</Name>"
               "<Value><Tag><Key>k</Key><Value>v</Value></Tag></Value></Attribute>"
               "<Part><Text>p</Text></Part>");
    assert_xml(&(struct sample){.names.set = true}, "");
}

static void test_xml_escapes(void) {
    assert_xml(&(struct sample){.text = SLICE("<a>]]>&\r\n\t\"'\x7f水😀\uFFFD")},
               "<Text>&lt;a&gt;]]&gt;&amp;&#xD;\n\t\"'\x7f水😀\uFFFD</Text>");
    /* Controls, U+FFFE, U+FFFF, and bytes that are not UTF-8. */
    assert_xml(&(struct sample){.text = SLICE("\0-\x1b-\xef\xbf\xbe-\xef\xbf\xbf-\xff-\xe6\xb0")},
               "<Text>\uFFFD-\uFFFD-\uFFFD-\uFFFD-\uFFFD-\uFFFD\uFFFD</Text>");
}

static void test_xml_of_any_bytes(void) {
    static const GMarkupParser no_callbacks = {0};
    for (int i = 0; i < 2000; i++) {
        AUTO_ARENA arena = {0};
        AUTO_BUFFER xml = {0};
        g_autoptr(GBytes) text = mutate(random_unicode(&arena));
        struct slice given = slice_or(slice_from_bytes(text), SLICE(""));
        shape_to_xml(&sample, &(struct sample){.text = given}, &xml);
        g_assert_true(g_utf8_validate_len(xml.data, xml.size, NULL));
        g_autoptr(GMarkupParseContext) parser = g_markup_parse_context_new(&no_callbacks, 0, 0, 0);
        g_assert_true(g_markup_parse_context_parse(parser, xml.data, (gssize)xml.size, NULL));
        g_assert_true(g_markup_parse_context_end_parse(parser, NULL));
    }
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/query/fields", test_fields);
    g_test_add_func("/query/every-kind", test_every_kind);
    g_test_add_func("/query/index-order", test_index_order);
    g_test_add_func("/query/old-clients", test_old_clients);
    g_test_add_func("/query/errors", test_errors);
    g_test_add_func("/query/largest-forms", test_largest_forms);
    g_test_add_func("/query/round-trips", test_round_trips);
    g_test_add_func("/query/mutations", test_mutations);
    g_test_add_func("/query/xml/every-kind", test_xml);
    g_test_add_func("/query/xml/escapes", test_xml_escapes);
    g_test_add_func("/query/xml/any-bytes", test_xml_of_any_bytes);
    return g_test_run();
}
