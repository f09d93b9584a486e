#include <glib/gstdio.h>

#include "base/budget.h"
#include "broker/targets/universal_input.h"
#include "broker/targets/universal_library.h"
#include "broker/targets/universal_request.h"
#include "tests/unit/support/check.h"

/* In this file's JSON, ' stands for a double quote. */
#define MODEL                                                                                      \
    "{'metadata':{'serviceId':'Toy Box','protocol':'%s','apiVersion':'1','endpointPrefix':'toy',"  \
    "  'signatureVersion':'v4','targetPrefix':'Toy','jsonVersion':'1.1'},"                         \
    "'operations':{"                                                                               \
    "  'Put':{'http':{'method':'POST','requestUri':'/'},'input':{'shape':'Thing'}},"               \
    "  'File':{'http':{'method':'PUT','requestUri':'/{id}/at/{path+}?mode=new'},"                  \
    "    'input':{'shape':'File'}}},"                                                              \
    "'shapes':{'S':{'type':'string'},'I':{'type':'integer'},'L':{'type':'long'},"                  \
    "  'F':{'type':'double'},'B':{'type':'blob'},'T':{'type':'timestamp'},'Y':{'type':'boolean'}," \
    "  'D':{'type':'structure','members':{},'document':true},"                                     \
    "  'List':{'type':'list','member':{'shape':'S'}},"                                             \
    "  'Flat':{'type':'list','member':{'shape':'I','locationName':'N'},'flattened':true},"         \
    "  'Map':{'type':'map','key':{'shape':'S'},'value':{'shape':'S'}},"                            \
    "  'Holes':{'type':'map','key':{'shape':'S'},'value':{'shape':'I'},'sparse':true},"            \
    "  'One':{'type':'structure','union':true,'members':{'a':{'shape':'S'},'b':{'shape':'S'}}},"   \
    "  'Things':{'type':'list','member':{'shape':'Thing'}},"                                       \
    "  'Thing':{'type':'structure','members':{'text':{'shape':'S'},'int':{'shape':'I'},"           \
    "    'long':{'shape':'L'},'float':{'shape':'F'},'blob':{'shape':'B'},'time':{'shape':'T'},"    \
    "    'flag':{'shape':'Y'},'any':{'shape':'D'},'list':{'shape':'List'},"                        \
    "    'flat':{'shape':'Flat'},'map':{'shape':'Map'},'holes':{'shape':'Holes'},"                 \
    "    'pairs':{'shape':'Map','flattened':true,'locationName':'Pair'},'one':{'shape':'One'},"    \
    "    'day':{'shape':'T','timestampFormat':'iso8601'},'things':{'shape':'Things'}}},"           \
    "  'File':{'type':'structure','required':['id','path'],'payload':'body','members':{"           \
    "    'id':{'shape':'S','location':'uri'},'path':{'shape':'S','location':'uri'},"               \
    "    'token':{'shape':'S','location':'querystring','idempotencyToken':true},"                  \
    "    'more':{'shape':'Map','location':'querystring'},'body':{'shape':'B'},"                    \
    "    'tags':{'shape':'List','location':'header','locationName':'X-Tags'},"                     \
    "    'since':{'shape':'T','location':'header','locationName':'X-Since'},"                      \
    "    'own':{'shape':'Map','location':'headers'}}}}}"

static const char EVERYTHING[] =
    "{'Text':'a','Int':1,'Long':2,'Float':'NaN','Blob':{'Base64':'AP8='},'Time':1.5,'Flag':true,"
    "'Any':[{'a':1}],'List':['b'],'Flat':[3],'Map':{'k':'v'},'Holes':{'k':null},'One':{'A':'c'},"
    "'Things':[{'Day':'2026-08-31T07:23:37Z'}]}";

static char *quoted(const char *text) {
    return g_strdelimit(g_strdup(text), "'", '"');
}

static char *model_text(const char *protocol) {
    return g_strdelimit(g_strdup_printf(MODEL, protocol), "'", '"');
}

static struct sdk_operation *try_compile(struct slice text, const char *action) {
    yyjson_doc *model = yyjson_read(text.data, text.size, 0);
    struct sdk_operation *operation = NULL;
    struct error error;
    int r = sdk_operation_compile(yyjson_doc_get_root(model), "toybox", action, &operation, &error);
    g_assert_cmpint(r, ==, operation ? 0 : -FAULT_INVALID_INPUT);
    yyjson_doc_free(model);
    return operation;
}

static struct sdk_operation *compile(const char *protocol, const char *action) {
    g_autofree char *text = model_text(protocol);
    return try_compile(slice_from_string(text), action);
}

/* The request's URL and headers, if it has any, and its body. Or else the error. */
static char *outcome_of(const struct sdk_operation *operation, struct slice input) {
    struct sdk_request request = {0};
    struct error error;
    AUTO_BUFFER text = {0};
    const struct outbound_request *r = &request.outbound;
    if (sdk_request_build(&request, operation, input, SLICE("T"), &error) < 0) {
        buffer_printf(&text, "%s", error.text);
    } else {
        if (r->query.size)
            buffer_printf(&text, "%.*s?%.*s|", SLICE_ARGS(r->path), SLICE_ARGS(r->query));
        for (size_t i = 0; i < r->header_count; i++)
            buffer_printf(&text, "%.*s: %.*s|", SLICE_ARGS(r->headers[i].name),
                          SLICE_ARGS(r->headers[i].value));
        buffer_add(&text, r->body);
    }
    sdk_request_free(&request);
    return g_strdup(buffer_string(&text));
}

static void expect(const char *protocol, const char *action, const char *input, const char *part) {
    g_autoptr(SdkOperation) operation = compile(protocol, action);
    g_autofree char *json = quoted(input);
    g_autofree char *expected = quoted(part);
    g_autofree char *outcome = outcome_of(operation, slice_from_string(json));
    assert_contains(outcome, expected);
}

static void test_json(void) {
    expect("json", "put", EVERYTHING,
           "{'text':'a','int':1,'long':2,'float':'NaN','blob':'AP8=','time':1.500,'flag':true,"
           "'any':[{'a':1}],'list':['b'],'flat':[3],'map':{'k':'v'},'holes':{'k':null},"
           "'one':{'a':'c'},'things':[{'day':'2026-08-31T07:23:37Z'}]}");
    expect("json", "put", "{'Long':-9223372036854775808,'Any':0.10000000000000000001,'Text':null}",
           "{'long':-9223372036854775808,'any':0.10000000000000000001}");
    expect("json", "put", "{'Time':'1970-01-01T00:59:59.75+01:00','Day':1.25,'Blob':'\\u0000é'}",
           "{'time':-0.250,'day':'1970-01-01T00:00:01.250Z','blob':'AMOp'}");
}

static void test_query(void) {
    expect("query", "put", "{'List':[],'Map':{'a&b':'c=d'},'Pairs':{'k':'v'},'Time':0}",
           "Action=Put&Version=1&list=&map.entry.1.key=a%26b&map.entry.1.value=c%3Dd"
           "&Pair.1.key=k&Pair.1.value=v&time=1970-01-01T00%3A00%3A00Z");
    expect("query", "put", "{'Things':[{'Flat':[7,8]},{'List':['']}]}",
           "&things.member.1.N.1=7&things.member.1.N.2=8&things.member.2.list.member.1=");
}

static void test_rest(void) {
    expect(
        "rest-json", "file",
        "{'Id':'a/b?','Path':'c/d e','More':{'k&':'v'},'Tags':['x','y,z'],'Since':0,'Body':'hi'}",
        "/a%2Fb%3F/at/c/d%20e?mode=new&k%26=v&token=T|X-Tags: x,'y,z'|"
        "X-Since: Thu, 01 Jan 1970 00:00:00 GMT|hi");
    expect("rest-json", "file", "{'Id':'a','Path':'b','Token':'mine'}", "?mode=new&token=mine|");
}

static void test_request_stays_with_its_action(void) {
    static const char *const rows[][2] = {
        {"{'Id':'','Path':'b'}", "Input.Id must not be empty"},
        {"{'Id':'..','Path':'b'}", "a . or .. segment"},
        {"{'Id':'a','Path':'b/../c'}", "a . or .. segment"},
        {"{'Id':'a','Path':'b','More':{'mode':'old'}}",
         "Input.More has a key that the action sets"},
        {"{'Id':'a','Path':'b','Own':{'Host':'h'}}", "a reserved or invalid name"},
        {"{'Id':'a','Path':'b','Tags':['x\\r\\ny: z']}", "not printable ASCII"},
        {"{'Id':'a'}", "Input.Path is required"},
        {"{'Id':'a','Path':null}", "Input.Path is required"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        expect("rest-json", "file", rows[i][0], rows[i][1]);
}

static void test_bad_values(void) {
    static const char *const rows[][2] = {
        {"", "Input is not JSON"},
        {"[]", "Input must be an object"},
        {"{'Things':[{},{'Nope':null}]}", "Input.Things[1].Nope is not a member"},
        {"{'text':'a'}", "Input.text must be spelled Text"},
        {"{'\\u001b':1}", "Input.\\x1b is not"},
        {"{'Text':'a','Text':'b'}", "Input.Text is given twice"},
        {"{'Text':1}", "Input.Text must be a string"},
        {"{'Int':2147483648}", "Input.Int must be an integer of at most 32 bits"},
        {"{'Int':'1'}", "Input.Int must be an integer"},
        {"{'Long':1.5}", "Input.Long must be an integer of at most 64 bits"},
        {"{'Float':'1'}", "Input.Float must be a number"},
        {"{'Flag':'true'}", "Input.Flag must be true or false"},
        {"{'Time':'2026-08-31T07:23:37'}", "Input.Time must be a time"},
        {"{'Time':1e999}", "Input.Time must be a time"},
        {"{'Blob':{'Base64':'!'}}", "Input.Blob must be a string, or"},
        {"{'Blob':{'Base64':'','More':1}}", "Input.Blob must be a string, or"},
        {"{'List':'a'}", "Input.List must be an array"},
        {"{'List':[null]}", "Input.List[0] must be a string"},
        {"{'Map':[]}", "Input.Map must be an object"},
        {"{'Map':{'k':2}}", "Input.Map.k must be a string"},
        {"{'One':{}}", "Input.One must have exactly one member"},
        {"{'One':{'A':'a','B':'b'}}", "Input.One must have exactly one member"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        expect("json", "put", rows[i][0], rows[i][1]);
}

static const char *nested(struct arena *a, size_t depth, size_t width) {
    return arena_printf(a, "%s{'Flat':[%s1]}%s", repeat(a, "{'Things':[", depth).data,
                        repeat(a, "1,", width).data, repeat(a, "]}", depth).data)
        .data;
}

static void test_bounds(void) {
    AUTO_ARENA a = {0};
    expect("json", "put", nested(&a, 499, 0), "{'flat':[1]}");
    expect("json", "put", nested(&a, 500, 0), "Input is not JSON");
    expect("json", "put", nested(&a, 0, SDK_VALUES_MAX), "more than 200000 items");
    expect("query", "put", nested(&a, 400, 100000), "larger than 16 MiB");
}

/* Whatever the damage, the outcome is a request or an error. */
static void test_mutations(void) {
    static const char *const protocols[] = {"json", "query", "rest-json"};
    g_autofree char *input = quoted(EVERYTHING);
    size_t compiled_count = 0;
    for (size_t i = 0; i < 1500; i++) {
        g_autofree char *model = model_text(protocols[i % 3]);
        g_autoptr(GBytes) bad_model = mutate(slice_from_string(model));
        g_autoptr(GBytes) bad_input = mutate(slice_from_string(input));
        g_autoptr(SdkOperation) sound = compile(protocols[i % 3], "put");
        g_autoptr(SdkOperation) damaged = try_compile(slice_from_bytes(bad_model), "put");
        g_autofree char *outcome = damaged ? outcome_of(damaged, slice_from_string(input))
                                           : outcome_of(sound, slice_from_bytes(bad_input));
        g_assert_cmpstr(outcome, !=, "");
        compiled_count += damaged != NULL;
    }
    g_assert_cmpuint(compiled_count, >, 0);
}

/* Each spelling of a folder is an entry of its own. */
static struct sdk_action spelled(struct arena *a, const char *folder, size_t n) {
    return (struct sdk_action){arena_printf(a, "%s%s", folder, repeat(a, "/", n).data).data,
                               "toybox", "put"};
}

static void test_library(void) {
    AUTO_ARENA a = {0};
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    g_autofree char *text = model_text("json");
    g_autofree char *service = g_build_filename(folder, "toy-box", NULL);
    g_autofree char *version = g_build_filename(service, "1", NULL);
    g_autofree char *file = g_build_filename(version, "service-2.json", NULL);
    g_assert_cmpint(g_mkdir_with_parents(version, 0700), ==, 0);
    g_assert_true(g_file_set_contents(file, text, -1, NULL));

    budget_set(256 * MiB);
    const size_t count = 2000;
    struct error error;
    for (size_t n = 0; n <= count; n++) {
        struct sdk_action wanted = spelled(&a, folder, n);
        g_autoptr(SdkOperation) operation = NULL;
        g_assert_null(sdk_library_peek(&wanted));
        assert_ok(sdk_library_load(&wanted, &operation, &error), &error);
    }
    g_assert_cmpint(g_remove(file) | g_remove(version) | g_remove(service) | g_remove(folder), ==,
                    0);

    struct sdk_action oldest = spelled(&a, folder, 0);
    struct sdk_action newest = spelled(&a, folder, count);
    g_autoptr(SdkOperation) kept = NULL;
    assert_fails(sdk_library_load(&oldest, &kept, &error), &error, FAULT_INVALID_INPUT, "no model");
    assert_ok(sdk_library_load(&newest, &kept, &error), &error);
    g_assert_cmpstr(kept->target, ==, "Toy.Put");
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/universal/json", test_json);
    g_test_add_func("/universal/query", test_query);
    g_test_add_func("/universal/rest", test_rest);
    g_test_add_func("/universal/request-stays-with-its-action", test_request_stays_with_its_action);
    g_test_add_func("/universal/bad-values", test_bad_values);
    g_test_add_func("/universal/bounds", test_bounds);
    g_test_add_func("/universal/mutations", test_mutations);
    g_test_add_func("/universal/library-keeps-the-newest", test_library);
    return g_test_run();
}
