#include "base/varint.h"
#include "tests/unit/formats/decoding.h"

#define PROTO3 "syntax = 'proto3'; "
#define M(fields) PROTO3 "message M { " fields " }"
#define USING(file, fields)                                                                        \
    PROTO3 "import 'google/protobuf/" file ".proto'; message M { " fields " }"
#define PAIR "message P { int32 a = 1; int32 b = 2; }"
#define GROUPED "message M { repeated group G = 1 { required int32 a = 2; } }"
#define NESTED                                                                                     \
    PROTO3 "message A {} message B { map<int32, int32> m = 1; message C { bool c = 1; } }"
#define MINUS_ONE "ffffffffffffffffff01"

/* Each body starts with its message index. */
/* clang-format off */
static const struct example values[] = {
    {M("int32 a = 1; string b = 2; bytes c = 3; E d = 4; repeated bool e = 5; M f = 6;"
       "optional int32 g = 7; map<string, M> h = 8; float i = 9; enum E { Z = 0; }"), "00",
     "{'a':0,'b':'','c':'','d':'Z','e':[],'h':{},'i':0}"},
    {M("int32 a = 1; uint64 b = 2; sint32 c = 3; sfixed32 d = 4; fixed64 e = 5; uint32 f = 6;"),
     "00 08" MINUS_ONE "10" MINUS_ONE "1803 25feffffff 29ffffffffffffffff 30" MINUS_ONE,
     "{'a':-1,'b':18446744073709551615,'c':-2,'d':-2,'e':18446744073709551615,'f':4294967295}"},
    {M("repeated int32 a = 1; int32 b = 2;"), "00 1001 0801 0a020203 1002 0804 0a00",
     "{'a':[1,2,3,4],'b':2}"},
    {M("P p = 1;" PAIR), "00 0a04 0801 1001 0a02 1002", "{'p':{'a':1,'b':2}}"},
    {M("oneof o { P p = 1; int32 n = 2; }" PAIR), "00 0a020801 1005 0a021002",
     "{'p':{'a':0,'b':2}}"},
    {M("oneof o { string s = 1; int32 n = 2; }"), "00 0a0161 1000", "{'n':0}"},
    {M("map<sint32, P> a = 1; map<bool, string> b = 2;" PAIR), "00 0a020801 1205 120161 0801",
     "{'a':{'-1':{'a':0,'b':0}},'b':{'true':'a'}}"},
    {M("repeated E e = 1; enum E { option allow_alias = true; A = 0; B = 0; N = -1; }"),
     "00 0800 0807 08" MINUS_ONE, "{'e':['A',7,'N']}"},
    {M("repeated Entry m = 1; message Entry { option map_entry = true; string key = 1;"
       "int32 value = 2; }"), "00 0a05 0a0161 1001", "{'m':{'a':1}}"},
    {M("map<int32, int32> m = 1;"), "00 0a0408011001 0a0408021002 0a0408011003",
     "{'m':{'2':2,'1':3}}"},
    {GROUPED, "00 0b 1001 0c 0b 1002 0c", "{'g':[{'a':1},{'a':2}]}"},
    {"message M { optional int32 a = 1 [default = 5]; }", "00", "{}"},
    {PROTO3 "package a.b; import 'options.proto'; message M { b.P p = 1 [(o).x = 1]; "
     ".a.b.P q = 2; }" PAIR, "00 0a00 1200", "{'p':{'a':0,'b':0},'q':{'a':0,'b':0}}"},
    {NESTED, "04 02 00 0801", "{'c':true}"},
    {USING("timestamp", "repeated google.protobuf.Timestamp t = 1;"),
     "00 0a00 0a06 0801 10c0843d 0a0d 08" MINUS_ONE "1001",
     "{'t':['1970-01-01T00:00:00Z','1970-01-01T00:00:01.001Z','1969-12-31T23:59:59.000000001Z']}"},
    {USING("duration", "repeated google.protobuf.Duration d = 1;"), "00 0a02083c 0a0b 10" MINUS_ONE,
     "{'d':['60s','-0.000000001s']}"},
    {USING("wrappers", "google.protobuf.Int32Value a = 1; google.protobuf.BoolValue b = 2;"),
     "00 0a00", "{'a':0}"},
    {USING("struct", "google.protobuf.Struct s = 1;"),
     "00 0a11 0a0f 0a016b 120a 3208 0a022001 0a020800", "{'s':{'k':[true,null]}}"},
    {"message M { repeated E e = 1; optional E f = 2; enum E { A = 1; } }",
     "00 0807 0801 0a0108 1001 1009", "{'e':[7,'A',8],'f':9}"},
    {M("P p = 1; oneof o { P q = 2; P r = 3; } P s = 4;" PAIR), "00 0a00 1200 1a00 2200",
     "{'p':{'a':0,'b':0},'r':{'a':0,'b':0},'s':{'a':0,'b':0}}"},
    {M("int32 a_b = 1; int32 aB = 2; E e = 3; enum E { ONE = 1; NONE = 0; ZERO = 0; }"
       "enum F { NONE = 0; }"), "00", "{'a_b':0,'aB':0,'e':'NONE'}"},
    {PROTO3 "import 'google/type/money.proto'; import 'confluent/type/decimal.proto';"
     "message M { google.type.Money m = 1; confluent.type.Decimal d = 2; }", "00 0a021005 1200",
     "{'m':{'currency_code':'','units':5,'nanos':0},'d':{'value':'','precision':0,'scale':0}}"},
    {"syntax = 'proto2'; package a; import public 'x.proto'; import weak 'y.proto';"
     "import 'google/protobuf/descriptor.proto'; option optimize_for = LITE_RUNTIME;"
     "extend google.protobuf.FieldOptions { optional x.Rule rule = 50000; }"
     "/** Docs. */ message M { option (x.table) = { name: 'm' }; reserved 2, 9 to 11;"
     "  reserved 'old'; extensions 100 to max; extend M { optional int32 more = 100; }"
     "  optional double d = 1 [default = -inf, json_name = 'D', (rule).min = 1]; }"
     "service S { rpc Get (x.Query) returns (stream M) { option (x.http).get = '/m'; } }",
     "00 09000000000000f03f", "{'d':1}"},
};

static const struct example bad_bytes[] = {
    {M("repeated M m = 1; string s = 2;"), "00 0a00 0a03 1201ff",
     "!at m[1].s, a string is not valid"},
    {M("string s = 1;"), "00 0801", "!at s, the wire type is 0, where the schema has 2"},
    {M("int32 a = 1;"), "00 0a0101", "!at a, the wire type is 2"},
    {M("bytes b = 1;"), "00 0a" MINUS_ONE, "!at b, the data ends too soon"},
    {M("repeated fixed32 a = 1;"), "00 0a05 0100000001", "!at a[1], the data ends too soon"},
    {M(""), "00 00", "!0 is not a valid field number"},
    {M("P p = 1;" PAIR), "00 0a02 1801", "!at p, the schema has no field number 3"},
    {M("oneof o { P p = 1; int32 n = 2; }" PAIR), "00 0a02 1801 1001", "!no field number 3"},
    {"message M { extensions 1 to 9; } extend M { optional int32 x = 1; }", "00 0801",
     "!the schema has no field number 1"},
    {M("int64 a = 1;"), "00 08 ffffffffffffffffff02", "!at a, a number has more than 64 bits"},
    {M("int64 a = 1;"), "00 08 ffffffffffffffffffff01", "!at a, a number has more than 64 bits"},
    {M("int64 a = 1;"), "00 8880808010 01", "!536870913 is not a valid field number"},
    {M("int64 a = 1;"), "00 888080808000 01", "!padded to more than 5 bytes"},
    {M("map<string, P> m = 1;" PAIR), "00 0a00 0a03 0a01ff", "!at m[1], a string is not valid"},
    {GROUPED, "00 0b 1001", "!at g[0], the data ends too soon"},
    {GROUPED, "00 0b 0f", "!the wire type 7 is out of place"},
    {GROUPED, "00 0b 14", "!the wire type 4 is out of place"},
    {GROUPED, "00 0b 0c", "!at g[0].a, a required field is missing"},
    {NESTED, "02 04", "!names no message"},
    {NESTED, "02 01", "!names no message"},
    {NESTED, "01", "!names no message"},
    {NESTED, "feffffffffffffffff01 00 00", "!names no message"},
    {PROTO3, "00", "!names no message"},
    {USING("timestamp", "google.protobuf.Timestamp t = 1;"), "00 0a0a 08ffffffffffffffff7f",
     "!not a valid Timestamp"},
    {USING("duration", "google.protobuf.Duration d = 1;"), "00 0a0d 0801 10" MINUS_ONE,
     "!not a valid Duration"},
};

static const struct example bad_schemas[] = {
    {PROTO3 "\nmessage {", "", "!line 2: Expected message name"},
    {M("Missing m = 1;"), "", "!M.m: \"Missing\" is not defined"},
    {M("int32 a = 1; int32 b = 1;"), "", "!M.b: Field number 1 has already been used"},
    {M("int32 a = 1; int32 a = 2;"), "", "!M.a: \"a\" is already defined"},
    {M("optional int32 a = 1; optional int32 a = 2;"), "", "!two fields share a name"},
    {M("int32 a = 0;"), "", "!M.a: Field numbers must be positive"},
    {M("map<M, M> a = 1;"), "", "!not a valid entry"},
    {M("option map_entry = true;"), "", "!not a valid entry"},
    {M("") "enum M { A = 0; }", "", "!\"M\" is already defined"},
    {PROTO3 "import 'absent.proto'; message M { absent.T t = 1; }", "",
     "!M.t: \"absent.T\" is not defined"},
};
/* clang-format on */

static void test_values(void) {
    check_examples(FORMAT_PROTOBUF, values, G_N_ELEMENTS(values));
}

static void test_bad_bytes(void) {
    check_examples(FORMAT_PROTOBUF, bad_bytes, G_N_ELEMENTS(bad_bytes));
}

static void test_bad_schemas(void) {
    check_examples(FORMAT_PROTOBUF, bad_schemas, G_N_ELEMENTS(bad_schemas));
    AUTO_ARENA a = {0};
    check_decoding(FORMAT_PROTOBUF, repeat(&a, "message A {", 20000), SLICE(""), "!too deeply");
    check_decoding(FORMAT_PROTOBUF, arena_printf(&a, M("%s"), repeat(&a, "optional;", 20000).data),
                   SLICE(""), "!Expected type name");
    check_decoding(FORMAT_PROTOBUF, arena_printf(&a, "package %sa;", repeat(&a, "a.", 40).data),
                   SLICE(""), "!more than 32 parts");
    check_decoding(FORMAT_PROTOBUF, arena_printf(&a, "extend %sa {}", repeat(&a, "a.", 600).data),
                   SLICE(""), "!a name is too long");
    check_decoding(FORMAT_PROTOBUF,
                   arena_printf(&a, "message M { extensions %s 1 [(o) = { x: [1]; }, %s a = 1]; }",
                                repeat(&a, "1,", 300).data, repeat(&a, "a = 1,", 300).data),
                   SLICE(""), "!too many tokens");
}

static void test_glue_counts_by_full_name(void) {
    const char *results[] = {"{}", "{\"m\":{}}", "{\"c\":false}", "{\"key\":0,\"value\":0}",
                             "!its message index names no message of the schema"};
    for (size_t i = 0; i < G_N_ELEMENTS(results); i++) {
        AUTO_ARENA a = {0};
        struct frame frame = {REGISTRY_GLUE, .body = slice_make(&i, 1)};
        assert_slice(decode_frame(&a, FORMAT_PROTOBUF, SLICE(NESTED), &frame), results[i]);
    }
}

/* Adds the message index. */
static void check_body(struct slice schema, struct slice message, const char *result) {
    AUTO_BUFFER body = {0};
    buffer_add_byte(&body, 0);
    buffer_add(&body, message);
    check_decoding(FORMAT_PROTOBUF, schema, buffer_slice(&body), result);
}

static void test_deep_bytes(void) {
    AUTO_ARENA a = {0};
    check_body(SLICE(GROUPED), repeat(&a, "\x0b", 100000),
               "!at g[0], the schema has no field number 1");
    struct slice groups = SLICE("");
    for (int i = 0; i < 60; i++) {
        AUTO_BUFFER outer = {0};
        buffer_add(&outer, SLICE("\x0b\x12"));
        varint_add_slice(&outer, groups);
        buffer_add_byte(&outer, '\x0c');
        groups = arena_copy(&a, buffer_slice(&outer));
    }
    check_body(SLICE("message M { optional group G = 1 { optional M m = 2; } }"), groups,
               "!nested more than 100 levels");
    struct slice inner = SLICE("");
    for (int i = 0; i < 200; i++) {
        AUTO_BUFFER outer = {0};
        buffer_add_byte(&outer, '\x0a');
        varint_add_slice(&outer, inner);
        inner = arena_copy(&a, buffer_slice(&outer));
    }
    check_body(SLICE(M("M m = 1;")), inner, "!nested more than 100 levels");
}

static void test_wide_messages_are_bounded(void) {
    const char *results[][2] = {{"", "!exceeds 1048576"}, {"optional", "!too much work"}};
    for (size_t i = 0; i < G_N_ELEMENTS(results); i++) {
        AUTO_ARENA a = {0};
        AUTO_BUFFER fields = {0};
        for (int n = 2; n < 1000; n++)
            buffer_printf(&fields, "%s int32 f%d = %d;", results[i][0], n, n);
        check_body(arena_printf(&a, M("repeated M m = 1; %s"), buffer_string(&fields)),
                   repeat(&a, "\x0a\x02\x10\x01", 20000), results[i][1]);
    }
}

/* Each `format` gets a number, from 1 up, and then the next. */
#define NUMBERED(arena, count, format)                                                             \
    ({                                                                                             \
        AUTO_BUFFER list = {0};                                                                    \
        for (int n = 1; n <= (count); n++)                                                         \
            buffer_printf(&list, format, n, n + 1);                                                \
        arena_copy(arena, buffer_slice(&list)).data;                                               \
    })

static void test_costly_schemas(void) {
    AUTO_ARENA a = {0};
    const char *chain = NUMBERED(&a, 10000, "message M%d { M%d m = 1; }");
    check_body(arena_printf(&a, PROTO3 "%s message M10001 {}", chain), SLICE(""), "{}");
    const char *ranges = NUMBERED(&a, 20000, "%d to %d,");
    check_body(arena_printf(&a, M("reserved %s 1;"), ranges), SLICE(""), "{}");
    const char *fields = NUMBERED(&a, 5000, "M f%d = %d;");
    check_body(
        arena_printf(&a, PROTO3 "package %s; message M { %s }", repeat(&a, "p", 500).data, fields),
        SLICE(""), "{}");
    check_body(arena_printf(&a, PROTO3 "package %sp; %s %s %s", repeat(&a, "p.", 31).data,
                            repeat(&a, "message M {", 31).data, fields, repeat(&a, "}", 31).data),
               SLICE(""), "!too many fields in scopes that are so deep");
}

static void test_mutations(void) {
    check_mutants(FORMAT_PROTOBUF, values, G_N_ELEMENTS(values));
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/protobuf/values", test_values);
    g_test_add_func("/protobuf/bad-bytes", test_bad_bytes);
    g_test_add_func("/protobuf/bad-schemas", test_bad_schemas);
    g_test_add_func("/protobuf/glue-counts-by-full-name", test_glue_counts_by_full_name);
    g_test_add_func("/protobuf/deep-bytes", test_deep_bytes);
    g_test_add_func("/protobuf/wide-messages-are-bounded", test_wide_messages_are_bounded);
    g_test_add_func("/protobuf/costly-schemas", test_costly_schemas);
    g_test_add_func("/protobuf/mutations", test_mutations);
    return g_test_run();
}
