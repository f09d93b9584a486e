/* Holds each operation's shapes against AWS's model, and against random input. */
#include "broker/model/cluster.h"
#include "broker/model/publish.h"
#include "broker/model/queue.h"
#include "broker/model/read.h"
#include "broker/model/source.h"
#include "broker/model/tags.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/values.h"
#include "tests/unit/support/vectors.h"

static const struct operation *const operations[] = {
    &operation_create_bus,          &operation_describe_bus,
    &operation_update_bus,          &operation_delete_bus,
    &operation_list_buses,          &operation_describe_bus_settings,
    &operation_update_bus_settings, &operation_put_events,
    &operation_put_raw_events,      &operation_read_events,
    &operation_create_subscriber,   &operation_describe_subscriber,
    &operation_update_subscriber,   &operation_delete_subscriber,
    &operation_list_subscribers,    &operation_tag_resource,
    &operation_untag_resource,      &operation_list_tags,
    &operation_describe_cluster,    &operation_create_join_token,
    &operation_remove_node,         &operation_transfer_leadership,
    &operation_create_source,       &operation_describe_source,
    &operation_update_source,       &operation_delete_source,
    &operation_list_sources,        &operation_rotate_webhook_credentials,
    &operation_finalize_upgrade,
};

static const struct operation *const queue_operations[] = {
    &operation_create_queue,
    &operation_delete_queue,
    &operation_get_queue_url,
    &operation_list_queues,
    &operation_get_queue_attributes,
    &operation_set_queue_attributes,
    &operation_purge_queue,
    &operation_tag_queue,
    &operation_untag_queue,
    &operation_list_queue_tags,
    &operation_list_dead_letter_source_queues,
    &operation_send_message,
    &operation_delete_message,
    &operation_change_message_visibility,
    &operation_send_message_batch,
    &operation_delete_message_batch,
    &operation_change_message_visibility_batch,
    &operation_receive_message,
    &operation_start_message_move_task,
    &operation_cancel_message_move_task,
    &operation_list_message_move_tasks,
    &operation_peek_messages,
};

struct comparison {
    yyjson_val *shapes;
    bool is_input; /* An output needs only to use members that the model has, with their types. */
};

/* Differences are reported one after another, so that a new model shows them all at once. */
static void expect(bool holds, const char *path, const char *what) {
    if (holds)
        return;
    g_printerr("%s differs from the model in %s\n", path, what);
    g_test_fail();
}

static void compare_constraints(const struct shape *shape, yyjson_val *model, const char *path) {
    expect(shape->min == yyjson_get_sint(yyjson_obj_get(model, "min")), path, "min");
    expect(shape->max == yyjson_get_sint(yyjson_obj_get(model, "max")), path, "max");
    /* The handlers of these count their members. */
    bool is_union = g_str_has_suffix(path, ".Configuration") ||
                    g_str_has_suffix(path, ".AuthConfiguration") ||
                    g_str_has_suffix(path, ".Credential");
    expect(is_union == json_member_is_true(model, "union"), path, "being a union");
    /* Messages never show a blob. */
    expect(shape->sensitive || shape->kind == SHAPE_BLOB ||
               !json_member_is_true(model, "sensitive"),
           path, "sensitivity");

    const char *pattern = shape->pattern ? shape->pattern->source : NULL;
    bool same_pattern = g_strcmp0(pattern, json_member_text(model, "pattern").data) == 0;
    /* A target may also be a URL. */
    expect(same_pattern != g_str_has_suffix(path, ".TargetArn"), path, "pattern");

    yyjson_val *choices = yyjson_obj_get(model, "enum");
    size_t count = 0;
    for (; shape->choices && shape->choices[count]; count++)
        expect(yyjson_equals_str(yyjson_arr_get(choices, count), shape->choices[count]), path,
               shape->choices[count]);
    expect(count == yyjson_arr_size(choices), path, "the number of enum values");
}

static void compare(const struct comparison *c, const struct shape *shape, yyjson_val *reference,
                    const char *path);

static bool is_required(yyjson_val *model, struct slice name) {
    yyjson_val *required = yyjson_obj_get(model, "required");
    for (size_t i = 0; i < yyjson_arr_size(required); i++) {
        if (slice_equal(json_text(yyjson_arr_get(required, i)), name))
            return true;
    }
    return false;
}

static void compare_members(const struct comparison *c, const struct shape *shape,
                            yyjson_val *model, const char *path) {
    yyjson_val *members = yyjson_obj_get(model, "members");
    for (const struct field *f = shape->fields; f->shape; f++) {
        if (slice_is(f->name, STOP_AT_FAILURE_MEMBER))
            continue;
        g_autofree char *inner = g_strdup_printf("%s.%s", path, f->name.data);
        compare(c, f->shape, yyjson_obj_get(members, f->name.data), inner);
        if (c->is_input)
            expect(f->required == is_required(model, f->name), inner, "being required");
    }
    yyjson_obj_iter names = yyjson_obj_iter_with(members);
    for (yyjson_val *name; (name = yyjson_obj_iter_next(&names));) {
        if (c->is_input || is_required(model, json_text(name)))
            expect(shape_find_field(shape, json_text(name)), path, yyjson_get_str(name));
    }
}

static void compare(const struct comparison *c, const struct shape *shape, yyjson_val *reference,
                    const char *path) {
    static const char *const types[] = {
        [SHAPE_STRING] = "string",       [SHAPE_BLOB] = "blob",
        [SHAPE_INTEGER] = "integer",     [SHAPE_BOOLEAN] = "boolean",
        [SHAPE_TIMESTAMP] = "timestamp", [SHAPE_COUNTER] = "long",
        [SHAPE_LIST] = "list",           [SHAPE_MAP] = "map",
        [SHAPE_STRUCTURE] = "structure",
    };
    yyjson_val *model = yyjson_obj_get(c->shapes, json_member_text(reference, "shape").data);
    expect(slice_is(json_member_text(model, "type"), types[shape->kind]), path,
           model ? "type" : "existing");
    /* An opaque block is refused whatever it holds. */
    if (!model || shape == &shape_opaque)
        return;

    if (c->is_input)
        compare_constraints(shape, model, path);
    if (shape->fields)
        compare_members(c, shape, model, path);
    if (shape->key) {
        g_autofree char *inner = g_strconcat(path, ".key", NULL);
        compare(c, shape->key, yyjson_obj_get(model, "key"), inner);
    }
    if (shape->element) {
        g_autofree char *inner = g_strconcat(path, "[]", NULL);
        compare(c, shape->element, yyjson_obj_get(model, shape->key ? "value" : "member"), inner);
    }
}

static void test_matches_model(const void *data) {
    const struct operation *operation = data;
    g_autoptr(yyjson_doc) doc = spec_read("eventbridgev2-model.json");
    if (!doc)
        return;
    yyjson_val *root = yyjson_doc_get_root(doc);
    yyjson_val *shapes = yyjson_obj_get(root, "shapes");
    yyjson_val *model = yyjson_obj_get(yyjson_obj_get(root, "operations"), operation->name);
    g_assert_nonnull(model);
    compare(&(struct comparison){shapes, true}, operation->input, yyjson_obj_get(model, "input"),
            "input");
    compare(&(struct comparison){shapes, false}, operation->output, yyjson_obj_get(model, "output"),
            "output");
}

static void test_random_values(const void *data) {
    const struct operation *operation = data;
    check_round_trips(operation->input, 100);
    check_round_trips(operation->output, 100);
    check_mutations(operation->input, 1000);
}

static void assert_has_query_names(const struct shape *shape) {
    for (const struct field *f = shape->fields; f && f->shape; f++)
        assert_has_query_names(f->shape);
    if (!shape->element)
        return;
    g_assert_nonnull(shape->item_name);
    g_assert_true(!shape->key == !shape->key_name);
    assert_has_query_names(shape->element);
}

static void test_has_query_names(const void *data) {
    const struct operation *operation = data;
    assert_has_query_names(operation->input);
    assert_has_query_names(operation->output);
}

static void add_test(const struct operation *operation, const char *name, GTestDataFunc run) {
    g_autofree char *path = g_strdup_printf("/operations/%s/%s", operation->name, name);
    g_test_add_data_func(path, operation, run);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(operations); i++) {
        add_test(operations[i], "random-values", test_random_values);
        if (g_str_equal(operations[i]->service, SERVICE_EVENTS))
            add_test(operations[i], "matches-model", test_matches_model);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(queue_operations); i++) {
        add_test(queue_operations[i], "random-values", test_random_values);
        if (g_str_equal(queue_operations[i]->service, SERVICE_QUEUES))
            add_test(queue_operations[i], "has-query-names", test_has_query_names);
    }
    return g_test_run();
}
