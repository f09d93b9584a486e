/* A match that takes too many steps counts as a mismatch, so the longest values that the model
 * allows must be shown to pass. */
#include "broker/model/publish.h"
#include "broker/model/subscriber.h"
#include "broker/model/tags.h"
#include "tests/unit/support/check.h"

#define BUS_ARN "arn:aws:events:us-east-1:000000000000:event-busv2/"

static struct error error;

/* `path` names members, joined by dots. `key` is a map's key; any other name its items. */
static int validate(const struct operation *operation, const char *path, struct slice text) {
    const struct shape *shape = operation->input;
    for (struct slice rest = slice_from_string(path); rest.data;) {
        struct slice name = slice_split(&rest, '.');
        if (shape->fields)
            shape = shape_find_field(shape, name)->shape;
        else
            shape = slice_is(name, "key") ? shape->key : shape->element;
    }
    const struct shape holder = STRUCTURE_OF(struct arn_request, REQUIRED(arn, "Value", *shape));
    return shape_validate(&holder, &(struct arn_request){true, text}, &error);
}

#define BLANKS "                                                               "
#define HTTP "InvokeConfiguration.HttpParameters."

static const struct example {
    const struct operation *operation;
    const char *path;
    const char *head, *middle, *tail; /* The middle is repeated `count` times. */
    size_t count;
    const char *spoiler; /* Makes the value invalid when it stands for the last middle. */
} examples[] = {
    {&operation_create_bus, "Name", "a", "-", "", 255, "/"},
    {&operation_create_bus, "Description", "", "水", "", 512, "\n"},
    {&operation_create_bus, "ClientToken", "", "~", "", 64, " "},
    {&operation_describe_bus, "EventBusArn", BUS_ARN, "a", "/0123456789abcdefghijklmno", 256, " "},
    {&operation_tag_resource, "Tags.key", "", "a", "", 128, " "},
    {&operation_tag_resource, "Tags.value", "a", " b", "", 127, "  "},
    {&operation_put_raw_events, "Entries.item.SystemMetadata.DeduplicationId", "", "a", BLANKS, 1,
     " "},
    {&operation_put_raw_events, "Entries.item.SystemMetadata.ContentType", "application/", "x", "",
     244, "\n"},
    {&operation_put_raw_events, "Entries.item.Metadata.key", "", "é", "", 128, "/"},
    {&operation_create_subscriber, "InvokeConfiguration.TargetArn", "https://a/", "x", "", 1590,
     " "},
    {&operation_create_subscriber, HTTP "HeaderParameters.key", "", "X", "", 512, ":"},
    {&operation_create_subscriber, HTTP "HeaderParameters.value", "", "a ", "", 1024, "\r\n"},
    {&operation_create_subscriber, HTTP "HeaderParameters.value", "", "a\t", "", 1024, "\r\n"},
    {&operation_create_subscriber, HTTP "QueryStringParameters.value", "", "é", "", 512, "\t"},
    {&operation_create_subscriber, HTTP "PathParameterValues.item", " ", "a", "", 5000, "\n"},
};

static void test_longest_values(void) {
    AUTO_ARENA a = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
        const struct example *e = &examples[i];
        g_test_message("%s", e->path);
        const char *most = repeat(&a, e->middle, e->count - 1).data;
        struct slice good = arena_printf(&a, "%s%s%s%s", e->head, most, e->middle, e->tail);
        struct slice bad = arena_printf(&a, "%s%s%s%s", e->head, most, e->spoiler, e->tail);
        assert_ok(validate(e->operation, e->path, good), &error);
        assert_fails(validate(e->operation, e->path, bad), &error, FAULT_INVALID_INPUT,
                     "regular expression");
    }
}

/* These two have a shortcut past their patterns. */
static void test_shortcuts(void) {
    const struct operation *put = &operation_put_raw_events;
    for (unsigned char c = 0; c < 128; c++) {
        bool is_blank = (c >= '\t' && c <= '\r') || (c >= 0x1c && c <= ' ');
        int r = validate(put, "Entries.item.SystemMetadata.DeduplicationId", slice_make(&c, 1));
        g_assert_cmpint(r, ==, is_blank ? -FAULT_INVALID_INPUT : 0);
    }
    const char *type = "Entries.item.SystemMetadata.ContentType";
    assert_ok(validate(put, type, SLICE("application/json")), &error);
    assert_fails(validate(put, type, SLICE("application/json\n")), &error, FAULT_INVALID_INPUT,
                 "regular expression");
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/patterns/longest-values", test_longest_values);
    g_test_add_func("/patterns/shortcuts", test_shortcuts);
    return g_test_run();
}
