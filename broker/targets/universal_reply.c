#include "broker/targets/universal_reply.h"

#include <stdlib.h>

#include "broker/targets/aws/kind.h"
#include "protocol/json.h"
#include "protocol/xml.h"

static void fail(const struct sdk_sign *sign, struct slice words, struct call_result *result) {
    result->verdict = CALL_REFUSED;
    result->code = "PARTIAL_BATCH_FAILURE";
    g_snprintf(result->cause, sizeof result->cause, "HTTP status %d, with failures in %s",
               result->http_status, sign->name);
    call_result_quote(result, words);
}

static bool is_filled(yyjson_val *value) {
    return yyjson_is_num(value) ? yyjson_get_num(value) != 0 : yyjson_get_len(value) > 0;
}

/* The part of the reply that tells of a failure, or NULL. */
static yyjson_val *find_in_json(const struct sdk_sign *sign, yyjson_val *reply) {
    yyjson_val *value = yyjson_obj_get(reply, sign->name);
    if (sign->kind == SIGN_FILLED)
        return is_filled(value) ? value : NULL;
    yyjson_arr_iter entries = yyjson_arr_iter_with(value);
    for (yyjson_val *entry; (entry = yyjson_arr_iter_next(&entries));) {
        if (is_filled(yyjson_obj_get(entry, sign->detail)))
            return entry;
    }
    return NULL;
}

static void judge_json(const struct sdk_sign *sign, yyjson_val *reply, struct call_result *result) {
    if (sign->kind == SIGN_STATUS) {
        struct slice status = json_string(yyjson_obj_get(reply, sign->name));
        struct aws_error words = {slice_or(json_string(yyjson_obj_get(reply, "error")), status),
                                  json_string(yyjson_obj_get(reply, "cause"))};
        if (!slice_is(status, sign->detail))
            kind_fail_computation("the execution did not succeed", words, result);
        return;
    }
    yyjson_val *found = find_in_json(sign, reply);
    /* A count says less than the entries, which another sign may show. */
    if (!found || (yyjson_is_num(found) && result->verdict != CALL_SUCCEEDED))
        return;
    char *text = yyjson_val_write(found, 0, NULL);
    fail(sign, slice_from_string(text ?: ""), result);
    free(text);
}

static void add_leaves(struct buffer *out, const struct xml_element *top) {
    const struct xml_element *e = top;
    while (out->size < REPLY_EXCERPT_BYTES) {
        while (e->first_child)
            e = e->first_child;
        buffer_printf(out, "%.*s=%.*s ", SLICE_ARGS(e->name), SLICE_ARGS(e->text));
        while (e != top && !e->next)
            e = e->parent;
        if (e == top)
            return;
        e = e->next;
    }
}

static const struct xml_element *find_in_xml(const struct sdk_sign *sign,
                                             const struct xml_element *reply) {
    const struct xml_element *value = xml_child(reply, sign->name);
    if (!value)
        return NULL;
    if (sign->kind == SIGN_FILLED) {
        struct slice text = slice_trim(value->text);
        return value->first_child || (text.size > 0 && !slice_is(text, "0")) ? value : NULL;
    }
    const struct xml_element *entry = value->first_child;
    while (entry && xml_child_text(entry, sign->detail).size == 0)
        entry = entry->next;
    return entry;
}

static void read_xml(const struct sdk_operation *o, struct slice body, struct arena *arena,
                     struct call_result *result) {
    const struct xml_element *root = xml_parse(slice_trim(body), arena);
    const struct xml_element *reply =
        xml_child(root, arena_printf(arena, "%sResult", o->name).data);
    if (o->signs ? !reply
                 : !root || !slice_equal(root->name, arena_printf(arena, "%sResponse", o->name)))
        outbound_unreadable(result);
    for (const struct sdk_sign *sign = o->signs; sign; sign = sign->next) {
        const struct xml_element *found = find_in_xml(sign, reply);
        if (!found)
            continue;
        AUTO_BUFFER words = {0};
        add_leaves(&words, found);
        fail(sign, buffer_slice(&words), result);
    }
}

static void read_json(const struct sdk_operation *o, struct slice body,
                      struct call_result *result) {
    if (body.size == 0 && (!o->signs || o->protocol != SDK_JSON))
        body = SLICE("{}");
    yyjson_doc *document = json_read_leniently(body);
    yyjson_val *reply = yyjson_doc_get_root(document);
    if (!yyjson_is_obj(reply))
        outbound_unreadable(result);
    for (const struct sdk_sign *sign = o->signs; sign && yyjson_is_obj(reply); sign = sign->next)
        judge_json(sign, reply, result);
    yyjson_doc_free(document);
}

/* Beside such a header, the body is the function's own. */
static void read_result(const struct http_post *post, const char *header,
                        struct call_result *result) {
    struct slice body = buffer_slice(post->reply_body);
    yyjson_doc *document = json_read_leniently(body);
    if (http_post_reply_header(post, header).data)
        kind_fail_computation("the function failed", (struct aws_error){.message = body}, result);
    else if (!document && !kind_is_plain_result(post))
        outbound_unreadable(result);
    yyjson_doc_free(document);
}

void sdk_reply_judge(const struct sdk_operation *o, const struct http_post *post,
                     struct arena *arena, struct call_result *result) {
    struct slice body = buffer_slice(post->reply_body);
    const struct sdk_sign *header = o->signs;
    while (header && header->kind != SIGN_HEADER)
        header = header->next;
    if (header)
        read_result(post, header->name, result);
    else if (o->protocol == SDK_QUERY)
        read_xml(o, body, arena, result);
    else if (o->signs || !o->has_raw_output)
        read_json(o, body, result);
}
