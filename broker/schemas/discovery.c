#include "broker/schemas/discovery.h"

#include <inttypes.h>
#include <xxhash.h>

#include "base/clock.h"
#include "base/limits.h"
#include "broker/model/schemas.h"
#include "broker/schemas/document.h"
#include "broker/state/schema.h"

#define EVENT_BYTES_SEEN_MAX (1000 * KiB)
#define LABEL_BYTES_MAX 1024
#define VERDICTS 1024
#define PATIENCE_US 2000

#define TOO_MANY_MEMBERS                                                                           \
    "A schema can have at most " G_STRINGIFY(FORM_PLACES_MAX) " members, in " G_STRINGIFY(         \
        FORM_DEPTH_MAX) " levels"

/* What lately came of a form, which spares reading its schema for each event. */
struct verdict {
    uint64_t key;
    char *reason; /* NULL unless its events are left out. */
};

/* One proposal is out at a time, so each builds on the last. */
struct discovery {
    struct catalog *catalog;
    struct committer *committer;
    struct verdict verdicts[VERDICTS];

    struct proposal proposal;
    uint64_t proposed_key;
    GMutex lock;
    GCond answered;
    bool is_out;
};

/* An event's payload, and where it belongs. */
struct sighting {
    const struct resource_record *discoverer;
    const struct resource *registry;
    struct event_label label;
    bool is_enveloped;
    yyjson_val *value;
    uint64_t label_hash;
    uint64_t form_hash; /* Little-endian, as it is stored. */
};

static void on_done(struct proposal *p) {
    struct discovery *d = CONTAINER_OF(p, struct discovery, proposal);
    g_clear_pointer(&p->outcome.resource, resource_unref);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&d->lock);
    d->is_out = false;
    g_cond_signal(&d->answered);
}

struct discovery *discovery_new(struct catalog *catalog, struct committer *committer) {
    struct discovery *d = g_new0(struct discovery, 1);
    d->catalog = catalog;
    d->committer = committer;
    g_mutex_init(&d->lock);
    g_cond_init(&d->answered);
    return d;
}

void discovery_free(struct discovery *d) {
    for (size_t i = 0; i < VERDICTS; i++)
        g_free(d->verdicts[i].reason);
    g_clear_pointer(&d->proposal.outcome.resource, resource_unref);
    buffer_free(&d->proposal.command);
    g_cond_clear(&d->answered);
    g_mutex_clear(&d->lock);
    g_free(d);
}

struct resource *discovery_find(struct discovery *d, const struct resource *bus) {
    g_autoptr(Resource) r = bus_find_discoverer(d->catalog, bus);
    return r && !r->record.schema.is_stopped ? g_steal_pointer(&r) : NULL;
}

static uint64_t hash_of(struct slice text, uint64_t seed) {
    return XXH3_64bits_withSeed(text.data, text.size, seed);
}

/* A verdict holds until the registry changes, and at most a minute, since a quota can change too.
 */
static uint64_t key_of(const struct sighting *s) {
    const uint64_t facts[] = {s->registry->record.number, s->registry->record.access_revision,
                              clock_steady_ms() / MINUTE_MS};
    return hash_of(slice_make(facts, sizeof facts), s->form_hash);
}

static void remember(struct discovery *d, uint64_t key, const struct error *refusal) {
    struct verdict *v = &d->verdicts[key % VERDICTS];
    g_free(v->reason);
    *v = (struct verdict){key, refusal->code ? g_utf8_make_valid(refusal->text, -1) : NULL};
}

/* False if it is still out after a moment. */
static bool await_proposal(struct discovery *d) {
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&d->lock);
    if (d->is_out)
        g_cond_wait_until(&d->answered, &d->lock, g_get_monotonic_time() + PATIENCE_US);
    if (d->is_out)
        return false;
    struct error *refusal = &d->proposal.outcome.error;
    if (refusal->code)
        remember(d, d->proposed_key, refusal);
    refusal->code = 0;
    return true;
}

/* Labels that differ only in case or punctuation would share a name, so the later gets a suffix.
 * That name is tried first, so that it stays the label's if the other schema is deleted. */
static int choose_name(struct discovery *d, const struct sighting *s,
                       struct resource_record *version, struct arena *arena,
                       struct resource **ret_schema, struct error *error) {
    struct slice plain = document_name(s->label, arena);
    struct slice marked = arena_printf(arena, "%s-%08" PRIx32, plain.data, (uint32_t)s->label_hash);
    const struct slice names[] = {marked, plain, marked};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        version->name = names[i];
        version->arn = schema_arn_in(&s->registry->record, names[i], arena);
        g_autoptr(Resource) schema = catalog_find_any_arn(d->catalog, version->arn);
        if (!schema ? i > 0
                    : slice_equal(schema->record.schema.source, s->label.source) &&
                          slice_equal(schema->record.schema.detail_type, s->label.type)) {
            *ret_schema = g_steal_pointer(&schema);
            return 0;
        }
    }
    return error_set(error, FAULT_ALREADY_EXISTS, "Other types have the name %s", plain.data);
}

/* Of the newest version for events that are wrapped as this one is. */
static void read_newest(struct discovery *d, const struct sighting *s,
                        const struct resource *schema, struct inference *ret) {
    g_autoptr(GPtrArray) versions = schema_list_versions(d->catalog, schema);
    for (guint i = versions->len; i-- > 0;) {
        const struct resource *version = versions->pdata[i];
        if (document_read_form(version->record.schema.content, s->is_enveloped, ret))
            return;
    }
}

/* 1: it has written the command for a new version. 0: none is needed. */
static int draft_version(struct discovery *d, const struct sighting *s, struct error *error) {
    struct resource_record version = {
        .set = true,
        .account = s->discoverer->account,
        .region = s->discoverer->region,
        .schema = {true, RESOURCE_SCHEMA_VERSION, s->registry->record.number, .is_discovered = true,
                   .type = SLICE(SCHEMA_TYPE_OPENAPI), .source = s->label.source,
                   .detail_type = s->label.type,
                   .forms = slice_make(&s->form_hash, FORM_HASH_BYTES),
                   .bus = s->discoverer->schema.bus},
    };
    AUTO_INFERENCE merged = {0};
    g_autoptr(Resource) schema = NULL;
    int r = choose_name(d, s, &version, &merged.arena, &schema, error);
    if (r < 0 || (schema && schema_has_form(schema, version.schema.forms)))
        return r;
    if (schema)
        read_newest(d, s, schema, &merged);
    uint64_t before = form_hash(&merged.root, 0);
    if (!inference_add(&merged, s->value))
        return error_set(error, FAULT_LIMIT_EXCEEDED, TOO_MANY_MEMBERS);
    if (form_hash(&merged.root, 0) == before)
        return 0;

    struct slice content = document_write(&merged.root, s->label, s->is_enveloped, &merged.arena);
    if (content.size > SCHEMA_CONTENT_MAX)
        return error_set(error, FAULT_LIMIT_EXCEEDED, "A schema can have at most %d bytes",
                         SCHEMA_CONTENT_MAX);
    r = schema_check_room(s->registry, schema, content.size, error);
    if (r < 0)
        return r;
    version.schema.content = content;
    buffer_free(&d->proposal.command);
    d->proposal = (struct proposal){.loop = committer_loop(d->committer), .on_done = on_done};
    command_write(&d->proposal.command, COMMAND_CREATE, &version);
    return 1;
}

static bool judge(struct discovery *d, struct sighting *s, struct slice *ret_reason) {
    AUTO_INFERENCE own = {0};
    if (!inference_add(&own, s->value)) {
        *ret_reason = SLICE(TOO_MANY_MEMBERS);
        return true;
    }
    s->label_hash = hash_of(s->label.type, hash_of(s->label.source, 0));
    s->form_hash = GUINT64_TO_LE(form_hash(&own.root, s->label_hash + s->is_enveloped));
    uint64_t key = key_of(s);
    const struct verdict *verdict = &d->verdicts[key % VERDICTS];
    if (verdict->key != key) {
        struct error error = {0};
        if (draft_version(d, s, &error) > 0) {
            d->proposed_key = key;
            d->is_out = true;
            committer_propose(d->committer, &d->proposal);
            return false;
        }
        remember(d, key, &error);
    }
    if (verdict->reason)
        *ret_reason = slice_from_string(verdict->reason);
    return true;
}

bool discovery_see(struct discovery *d, const struct resource *discoverer,
                   const struct event *event, struct event_label label, struct slice *ret_reason) {
    const struct resource_record *record = &discoverer->record;
    if (event->record->offset < record->schema.first_offset || event->kind == EVENT_BYTES ||
        (record->schema.skips_other_accounts && !slice_equal(event->account, record->account)))
        return true;
    if (event->data.size > EVENT_BYTES_SEEN_MAX ||
        label.source.size + label.type.size > LABEL_BYTES_MAX) {
        *ret_reason = SLICE("An event can have at most 1,000 KiB, and its source and type 1 KiB");
        return true;
    }
    if (!await_proposal(d))
        return false;
    g_autoptr(Resource) registry = catalog_find_name(d->catalog, RESOURCE_REGISTRY, record->account,
                                                     SLICE(DISCOVERED_REGISTRY));
    yyjson_doc *doc = yyjson_read(event->data.data, event->data.size, YYJSON_READ_NUMBER_AS_RAW);
    struct sighting s = {record, registry, label, event->source.data != NULL,
                         .value = yyjson_doc_get_root(doc)};
    if (event->kind == EVENT_FORWARDED_ENVELOPE)
        s.value = yyjson_obj_get(s.value, "detail");
    bool is_done = !registry || !yyjson_is_obj(s.value) || judge(d, &s, ret_reason);
    yyjson_doc_free(doc);
    return is_done;
}
