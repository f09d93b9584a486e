/* The targets for schemas, and the small parsers. */
#include <xxhash.h>

#include "base/iso_time.h"
#include "base/text.h"
#include "broker/access/webhook_proof.h"
#include "broker/api/read_search.h"
#include "broker/backup/manifest.h"
#include "broker/formats/frame.h"
#include "broker/formats/schema.h"
#include "broker/json_schema/json_schema.h"
#include "broker/targets/allow_list.h"
#include "broker/targets/aws_error.h"
#include "broker/targets/signature.h"
#include "cli/config_file.h"
#include "cli/export_line.h"
#include "protocol/json.h"
#include "protocol/xml.h"
#include "tests/fuzz/fuzz.h"

/* == avro, protobuf ==
 * A line of Avro or Protobuf schemas, between tabs, each of which may use those before it, and has
 * a letter for its path; and then the data, which is tried bare and as either registry's frame. */

#define TEXTS_MAX 3
#define OUTPUT_BYTES_MAX (16 * KiB)

static void decode(const struct schema *schema, const struct frame *frame) {
    AUTO_BUFFER out = {0};
    struct error error;
    struct decoder d = {&out, OUTPUT_BYTES_MAX, 4 * OUTPUT_BYTES_MAX, .error = &error};
    if (is_refusal(schema_decode(schema, frame, &d), &error))
        return;
    g_assert_cmpuint(out.size, <=, OUTPUT_BYTES_MAX);
    g_assert_true(json_is_valid(buffer_slice(&out)));
}

static void run_decoding(enum schema_format format, struct input *in) {
    struct schema_text texts[TEXTS_MAX];
    size_t count = 0;
    for (struct slice line = input_take_line(in); line.data && count < TEXTS_MAX; count++)
        texts[count] = (struct schema_text){input_copy(in, slice_split(&line, '\t')),
                                            slice_make(&"abc"[count], 1)};
    struct schema *schema;
    struct error error;
    if (is_refusal(schema_compile(format, texts, count, &schema, &error), &error))
        return;

    struct slice data = input_take_rest(in);
    decode(schema, &(struct frame){.body = data});
    for (enum registry_type type = REGISTRY_CONFLUENT; type <= REGISTRY_GLUE; type++) {
        struct frame frame;
        if (!is_refusal(frame_read(type, data, &frame, &error), &error))
            decode(schema, &frame);
    }
    schema_free(schema);
}

static void run_avro(struct input *in) {
    run_decoding(FORMAT_AVRO, in);
}

static void run_protobuf(struct input *in) {
    run_decoding(FORMAT_PROTOBUF, in);
}

const struct fuzz_target fuzz_avro = {.run = run_avro};
const struct fuzz_target fuzz_protobuf = {.run = run_protobuf};

/* == json_schema ==
 * A line with a schema, and a line for each value to check. */

static void check_value(const struct json_schema *schema, struct slice text) {
    if (!json_is_valid(text))
        return;
    yyjson_doc *doc = json_schema_read(text);
    AUTO_BUFFER why = {0};
    bool is_valid = json_schema_check(schema, yyjson_doc_get_root(doc), "detail", text.size,
                                      &(int64_t){INT64_MAX}, &why);
    g_assert_cmpint(is_valid, ==, why.size == 0);
    g_assert_true(text_is_utf8(buffer_slice(&why)));
    yyjson_doc_free(doc);
}

static void run_json_schema(struct input *in) {
    struct json_schema *schema;
    struct error error;
    if (is_refusal(json_schema_compile(input_take_line(in), &schema, &error), &error))
        return;
    g_assert_true(text_is_utf8(json_schema_annotation(schema, "title")));
    for (int i = 0; i < 4; i++)
        check_value(schema, input_take_line(in));
    json_schema_free(schema);
}

const struct fuzz_target fuzz_json_schema = {.run = run_json_schema};

/* == text ==
 * A byte that picks one of the small parsers, and then its text. */

static void parse_xml(struct slice text, struct input *in) {
    const struct xml_element *root = xml_parse(text, &in->arena);
    size_t bytes = 0;
    for (const struct xml_element *e = root; e;) {
        bytes += input_copy(in, e->name).size + (e->first_child ? 0 : input_copy(in, e->text).size);
        const struct xml_element *next = e->first_child;
        for (; !next && e && e != root; e = e->parent)
            next = e->next;
        e = next;
    }
    g_assert_cmpuint(bytes, <=, text.size);
}

static void parse_aws_error(struct input *in) {
    struct slice header = input_take_line(in);
    struct aws_error said = aws_error_read(header.size > 0 ? header : (struct slice){0},
                                           input_take_rest(in), &in->arena);
    struct call_result result = {0};
    aws_error_judge(&said, &result);
    aws_error_quote(&said, &result);
}

static void parse_config(struct slice text, struct arena *arena) {
    struct config_line lines[SETTINGS_MAX] = {0};
    struct error error;
    if (is_refusal(config_file_parse("trestle.conf", text, arena, lines, &error), &error))
        return;
    struct broker_options options = {0};
    for (size_t i = 0; settings[i].name; i++) {
        if (lines[i].value)
            is_refusal(setting_store(&settings[i], lines[i].value, &options, &error), &error);
    }
}

static void parse_allow_list(const char *text) {
    struct allow_list list = {0};
    struct error error;
    if (!is_refusal(allow_list_parse(&list, text, &error), &error)) {
        allow_list_has_name(&list, "hooks.example.com", 443);
        allow_list_has_address(&list, &in6addr_any, 443);
    }
    allow_list_free(&list);
}

static void parse_time(struct slice text) {
    int64_t time_ms, again_ms;
    if (!iso_time_parse(text, &time_ms))
        return;
    AUTO_BUFFER written = {0};
    text_add_time(&written, time_ms, TIME_MILLISECONDS);
    g_assert_true(iso_time_parse(buffer_slice(&written), &again_ms));
    g_assert_cmpint(again_ms, ==, time_ms);
}

static void parse_search_place(struct slice text, struct arena *arena) {
    struct search_place place = {0}, again = {0};
    if (!search_place_parse(text, 1000, &place))
        return;
    g_assert_cmpuint(place.end_offset, <=, 1000);
    g_assert_true(search_place_parse(search_place_text(&place, arena), 1000, &again));
    g_assert_cmpmem(&again, sizeof again, &place, sizeof place);
}

static void parse_export_line(struct slice text, struct arena *arena) {
    AUTO_BUFFER written = {0};
    bool is_written = export_line_write(text, &written);
    if (!json_is_valid(text))
        return;
    g_assert_true(!is_written || json_is_valid(buffer_slice(&written)));
    struct error error;
    for (int way = 0; way < 4; way++)
        is_refusal(export_line_read(slice_trim(text), (struct export_destination){way & 1, way & 2},
                                    arena, &(struct outgoing_event){0}, &error),
                   &error);
}

/* A line for each header. No sender here has the secret. */
static void parse_webhook_proof(struct input *in) {
    struct http_header headers[] = {
        {.name = SLICE("Authorization")}, {.name = SLICE("Time")}, {.name = SLICE("Id")}};
    for (size_t i = 0; i < G_N_ELEMENTS(headers); i++)
        headers[i].value = input_take_line(in);
    struct http_request request = {
        .headers = headers, .header_count = G_N_ELEMENTS(headers), .body = input_take_rest(in)};
    const struct webhook_auth ways[] = {
        {.basic.set = true},
        {.hmac = {true, SLICE("SHA1"), SLICE("HEX"), headers[0].name, SLICE("v1="), SLICE(","),
                  headers[0].name, .timestamp_prefix = SLICE("t=")}},
        {.hmac = {true, SLICE("SHA256"), SLICE("BASE64"), headers[0].name, SLICE("v1,"), SLICE(" "),
                  headers[1].name, .message_id_header = headers[2].name}},
    };
    struct error error;
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++)
        g_assert_true(
            is_refusal(webhook_check_proof(&ways[i], SLICE("user"),
                                           SLICE("a secret that is long enough for a key"),
                                           &request, 1000, &error),
                       &error));
}

/* As what a backup seals, and as a whole file, which gets its checksum. */
static void parse_manifest(struct slice bytes, struct input *in) {
    struct error error;
    is_refusal(manifest_parse(bytes, "manifest", &in->arena, &(struct manifest){0}, &error),
               &error);
    AUTO_BUFFER file = {0};
    buffer_add(&file, bytes);
    buffer_add(&file,
               slice_make(&(uint64_t){XXH3_64bits(bytes.data, bytes.size)}, sizeof(uint64_t)));
    is_refusal(manifest_read_header(input_copy(in, buffer_slice(&file)), "manifest",
                                    &(struct manifest_header){0}, &error),
               &error);
}

static void run_text(struct input *in) {
    uint8_t parser = input_take_byte(in);
    struct slice text = input_copy(in, in->rest);
    struct error error;
    switch (parser) {
    case 'a':
        parse_allow_list(arena_copy(&in->arena, text).data);
        break;
    case 'c':
        parse_config(text, &in->arena);
        break;
    case 'e':
        parse_aws_error(in);
        break;
    case 'k':
        is_refusal(signing_key_parse(text, &(struct signing_key){0}, &error), &error);
        break;
    case 'l':
        parse_export_line(text, &in->arena);
        break;
    case 'm':
        parse_manifest(text, in);
        break;
    case 'p':
        parse_search_place(text, &in->arena);
        break;
    case 't':
        parse_time(text);
        break;
    case 'w':
        parse_webhook_proof(in);
        break;
    default:
        parse_xml(text, in);
        break;
    }
}

const struct fuzz_target fuzz_text = {.run = run_text};
