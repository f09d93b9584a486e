#include "tests/unit/formats/decoding.h"

#define RECORD(name, fields) "{'type':'record','name':'" name "','fields':[" fields "]}"
#define FIELD(name, type) "{'name':'" name "','type':" type "}"
#define ARRAY(items) "{'type':'array','items':" items "}"
#define DECIMAL(precision, scale)                                                                  \
    "{'type':'bytes','logicalType':'decimal','precision':" #precision ",'scale':" #scale "}"
#define SUIT "{'type':'enum','name':'Suit','symbols':['CLUBS','HEARTS']}"
#define LINKED RECORD("Node", FIELD("next", "['null','Node']"))
#define HUGE_COUNT "feffffffffffffffff01"

/* clang-format off */
static const struct example values[] = {
    {ARRAY("'long'"), "06 01 " HUGE_COUNT " ffffffffffffffffff01 00",
     "[-1,9223372036854775807,-9223372036854775808]"},
    {ARRAY("'float'"), "0e cdcccc3d 0000803f ffff7f7f 0000c07f 000080ff 00000080 db0f4940 00",
     "[0.1,1,3.4028235e38,'NaN','-Infinity',0,3.1415927]"},
    {ARRAY("'double'"), "06 9a9999999999b93f 000000000000f07f 0100000000000000 00",
     "[0.1,'Infinity',5e-324]"},
    {"'string'", "0a 22 00 c3a9 5c", "'\\'\\u0000\xc3\xa9\\\\'"},
    {"{'type':'fixed','name':'F','size':2}", "fffe", "'//4='"},
    {"{'type':'map','values':['null','boolean']}", "02 0261 0201 02 0262 00 00",
     "{'a':true,'b':null}"},
    {ARRAY("'int'"), "03 04 02 04 02 06 00", "[1,2,3]"},
    {ARRAY(RECORD("Empty", "")), "04 00", "[{},{}]"},
    {LINKED, "02 02 00", "{'next':{'next':{'next':null}}}"},
    {ARRAY(DECIMAL(9, 2)), "0e 0404d2 04fb2e 0205 02ff 0200 0264 04ff00 00",
     "[12.34,-12.34,0.05,-0.01,0,1,-2.56]"},
    {DECIMAL(76, 76), "40 80000000000000000000000000000000 00000000000000000000000000000000",
     "-5.7896044618658097711785492504343953926634992332820282019728792003956564819968"},
    {DECIMAL(2, 3), "02 01", "'AQ=='"},
    {"{'type':'long','logicalType':'timestamp-millis'}", "d00f", "1000"},
    {RECORD("a.R", FIELD("x", SUIT) "," FIELD("y", "'a.Suit'") "," FIELD("z", "{'type':'Suit'}")),
     "00 02 02", "{'x':'CLUBS','y':'HEARTS','z':'HEARTS'}"},
    {RECORD("R", "{'name':'x','type':'bytes','default':'\\u0000'}"), "00", "{'x':''}"},
    {"{'type':'error','name':'my-app.R','doc':'','aliases':['S'],'fields':["
     "{'name':'1-x','type':'double','default':NaN,'order':'ignore','size':1e999}]}",
     "0000000000000000", "{'1-x':0}"},
    {RECORD("R", FIELD("x", SUIT) "," FIELD("y", RECORD("a.S", FIELD("z", "'Suit'")))), "00 02",
     "{'x':'CLUBS','y':{'z':'HEARTS'}}"},
    {"['null',{'type':'enum','name':'E','symbols':[]}," ARRAY("[]") "]", "00", "null"},
    {"{'type':'map','values':'int'}", "04 06610062 02 06610063 04 00",
     "{'a\\u0000b':1,'a\\u0000c':2}"},
    {"{'type':'fixed','name':'F','size':0}", "", "''"},
    {RECORD("R", FIELD("x", "{'type':'fixed','name':'F','size':1,'logicalType':'decimal',"
     "'precision':2,'scale':1}") "," FIELD("y", "'F'") "," FIELD("z", "'bytes'")), "0f ff 0201",
     "{'x':1.5,'y':-0.1,'z':'AQ=='}"},
};

static const struct example bad_bytes[] = {
    {RECORD("R", FIELD("a", ARRAY(RECORD("S", FIELD("b", SUIT))))), "04 00 04",
     "!at a[1].b, the index 2 is outside an enum of 2"},
    {LINKED, "01", "!at next, the index -1 is outside a union of 2"},
    {"[]", "00", "!the index 0 is outside a union of 0"},
    {"'int'", "8080808010", "!2147483648 is too large for an int"},
    {"'long'", "ffffffffffffffffff02", "!more than 64 bits"},
    {"'long'", "80", "!ends too soon"},
    {"'boolean'", "02", "!neither 0 nor 1"},
    {"'string'", "06 eda080", "!not valid UTF-8"},
    {"'string'", "01", "!a length is negative"},
    {"'bytes'", HUGE_COUNT, "!with 0 of 9223372036854775807 bytes"},
    {"'bytes'", "01", "!a length is negative"},
    {"'string'", "03", "!a length is negative"},
    {"'string'", "06 61", "!with 1 of 3 bytes"},
    {"{'type':'fixed','name':'F','size':1099511627776}", "00", "!with 1 of 1099511627776 bytes"},
    {"{'type':'map','values':'null'}", "04 00 01", "!at [1], a length is negative"},
    {"{'type':'map','values':'null'}", "04 00" HUGE_COUNT, "!at [1], the data ends too soon"},
    {"'long'", "ffffffffffffffffffff01", "!more than 64 bits"},
    {SUIT, "8080808020", "!the index 4294967296 is outside an enum of 2"},
    {"['null']", "8080808020", "!the index 4294967296 is outside a union of 1"},
    {"{'type':'enum','name':'E','symbols':[]}", "00", "!outside an enum of 0"},
    {ARRAY("'int'"), "ffffffffffffffffff01 00 00", "!a block has too many items"},
    {"'int'", "02 0000", "!2 bytes are left"},
    {ARRAY("'int'"), "01 04 02 00", "!does not have the size that it states"},
    {ARRAY("'int'"), HUGE_COUNT, "!at [0], the data ends too soon"},
    {DECIMAL(9, 2), "00", "!a decimal has no bytes"},
    {DECIMAL(9, 2), "42 00 00000000000000000000000000000000 00000000000000000000000000000000",
     "!more than 32 bytes"},
    {RECORD("R", FIELD("r", "'R'")), "", "!nested more than 100 levels"},
};

static const struct example bad_schemas[] = {
    {"{", "", "!not JSON"},
    {"'Missing'", "", "!Missing is not defined"},
    {"'record'", "", "!record is not defined"},
    {"[" SUIT "," SUIT "]", "", "!Suit is defined twice"},
    {"[['int']]", "", "!a union holds a union"},
    {"{'type':'fixed','name':'F','size':-5}", "", "!Fixed type must have a \"size\""},
    {"{'type':'array'}", "", "!Array type must have \"items\""},
    {ARRAY("7"), "", "!a type has no valid name"},
    {"{'type':'record','name':'R'}", "", "!Record type must have \"fields\""},
    {"{'type':'enum','name':'E'}", "", "!Enum type must have \"symbols\""},
    {RECORD("R", FIELD("a\\'", "'int'")), "", "!a field has no valid name"},
    {RECORD("R", FIELD("a", "'int'") "," FIELD("a", "'int'")), "", "!two fields named a"},
};
/* clang-format on */

static void test_values(void) {
    check_examples(FORMAT_AVRO, values, G_N_ELEMENTS(values));
}

static void test_bad_bytes(void) {
    check_examples(FORMAT_AVRO, bad_bytes, G_N_ELEMENTS(bad_bytes));
}

static void test_bad_schemas(void) {
    check_examples(FORMAT_AVRO, bad_schemas, G_N_ELEMENTS(bad_schemas));
    AUTO_ARENA a = {0};
    check_decoding(FORMAT_AVRO,
                   arena_printf(&a, "%s'int'%s", repeat(&a, "{'type':'array','items':", 5000).data,
                                repeat(&a, "}", 5000).data),
                   SLICE(""), "!nested more than 100 levels");
    check_decoding(FORMAT_AVRO, arena_printf(&a, RECORD("%s", ""), repeat(&a, "n", 600).data),
                   SLICE(""), "!more than 512 bytes");
    const char *unions = repeat(&a, ARRAY("[]") ",", 11999).data;
    check_decoding(FORMAT_AVRO, arena_printf(&a, "[%s'int']", unions), unhex(&a, "00 00"), "[]");
    check_decoding(FORMAT_AVRO, arena_printf(&a, "[%s" SUIT "]", unions), SLICE(""),
                   "!more than 12000 unions and named types");
}

static void test_output_from_no_input(void) {
    AUTO_ARENA a = {0};
    check_decoding(FORMAT_AVRO, SLICE(ARRAY("'null'")), unhex(&a, HUGE_COUNT), "!exceeds 1048576");

    struct slice doubling = SLICE(RECORD("R0", ""));
    for (int i = 1; i < 64; i++)
        doubling = arena_printf(&a, RECORD("R%d", FIELD("a", "%s") "," FIELD("b", "'R%d'")), i,
                                doubling.data, i - 1);
    check_decoding(FORMAT_AVRO, doubling, SLICE(""), "!exceeds 1048576");
}

/* As in the rows of a database's changes. The least cache has 2 MiB. */
static void test_nullable_fields_take_little_room(void) {
    const size_t count = 1000;
    AUTO_BUFFER text = {0};
    buffer_add(&text, SLICE("{\"type\":\"record\",\"name\":\"Row\",\"fields\":["));
    for (size_t i = 1; i <= count; i++)
        buffer_printf(&text, "{\"name\":\"f%zu\",\"type\":[\"null\",\"string\"]}%s", i,
                      i < count ? "," : "]}");
    struct schema_text row = {.text = buffer_slice(&text)};
    struct schema *schema;
    struct error error;
    assert_ok(schema_compile(FORMAT_AVRO, &row, 1, &schema, &error), &error);
    g_assert_cmpuint(schema->bytes, <, count * 400);
    schema_free(schema);
}

static void test_floats_survive(void) {
    for (int i = 0; i < 2000; i++) {
        AUTO_ARENA a = {0};
        struct slice bytes = random_bytes(&a, sizeof(float));
        struct slice json =
            decode_frame(&a, FORMAT_AVRO, SLICE("'float'"), &(struct frame){.body = bytes});
        float sent;
        memcpy(&sent, bytes.data, sizeof sent);
        if (json.data[0] != '"')
            g_assert_cmpfloat((float)g_ascii_strtod(json.data, NULL), ==, sent);
    }
}

static void *check_all_often(void *unused) {
    for (int i = 0; i < 50; i++) {
        test_values();
        test_bad_bytes();
        check_examples(FORMAT_AVRO, bad_schemas, G_N_ELEMENTS(bad_schemas));
    }
    return NULL;
}

static void test_threads_keep_their_own_errors(void) {
    GThread *other = g_thread_new("other", check_all_often, NULL);
    check_all_often(NULL);
    g_thread_join(other);
}

static void test_mutations(void) {
    check_mutants(FORMAT_AVRO, values, G_N_ELEMENTS(values));
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/avro/values", test_values);
    g_test_add_func("/avro/bad-bytes", test_bad_bytes);
    g_test_add_func("/avro/bad-schemas", test_bad_schemas);
    g_test_add_func("/avro/output-from-no-input", test_output_from_no_input);
    g_test_add_func("/avro/nullable-fields-take-little-room",
                    test_nullable_fields_take_little_room);
    g_test_add_func("/avro/floats-survive", test_floats_survive);
    g_test_add_func("/avro/threads-keep-their-own-errors", test_threads_keep_their_own_errors);
    g_test_add_func("/avro/mutations", test_mutations);
    return g_test_run();
}
