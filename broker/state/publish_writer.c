#include "broker/state/publish_writer.h"

#include <sodium.h>

#include "base/clock.h"
#include "storage/log_keys.h"

/* An account and two ids of up to 128 characters, with what parts them. */
#define KEY_TEXT_BYTES_MAX 1100

/* As a rule. */
#define BODY_OVERHEAD_BYTES 96
#define COMMAND_OVERHEAD_BYTES 256

/* Keeps a key of one kind from ever equalling one of another. */
enum key_kind {
    KEY_ID,
    KEY_DATA_HASH,
    KEY_DATA_AND_METADATA_HASH,
    KEY_ENVELOPE_HASH,
};

void publish_reserve(struct publish_writer *w, size_t content_bytes, size_t count) {
    size_t body_bytes = content_bytes + count * BODY_OVERHEAD_BYTES;
    w->bodies->size = w->command->size = 0;
    buffer_reserve(w->bodies, body_bytes);
    buffer_reserve(w->command,
                   body_bytes + count * sizeof(struct publish_item) + COMMAND_OVERHEAD_BYTES);
}

void publish_begin(struct publish_writer *w, enum command_kind kind, uint64_t bus, size_t count) {
    struct buffer *command = w->command;
    w->bodies->size = 0;
    command_write(command, kind, NULL);
    size_t header_at = command->size;
    buffer_extend(command, sizeof(struct publish_header));
    w->next_item_at = command->size;
    buffer_extend(command, count * sizeof(struct publish_item));

    size_t publisher_at = command->size;
    publisher_write(command, &w->publisher);
    *(struct publish_header *)(command->data + header_at) =
        (struct publish_header){bus, count, command->size - publisher_at, 0, w->revision};
}

static struct publish_item *next_item(struct publish_writer *w) {
    w->next_item_at += sizeof(struct publish_item);
    return (struct publish_item *)(w->command->data + w->next_item_at) - 1;
}

/* `text` holds the account, up to `end`. Returns the end of the group id, which it adds. */
static inline uint8_t *hash_group(struct slice hash_key, const uint8_t *text, uint8_t *end,
                                  struct slice group_id, uint8_t ret[GROUP_KEY_BYTES]) {
    end = mempcpy(end, group_id.data, group_id.size);
    crypto_shorthash_siphashx24(ret, text, end - text, (const uint8_t *)hash_key.data);
    return end;
}

void publish_group_key(struct slice hash_key, struct slice account, struct slice group_id,
                       uint8_t ret[GROUP_KEY_BYTES]) {
    uint8_t text[KEY_TEXT_BYTES_MAX];
    ASSERT(account.size + group_id.size <= sizeof text);
    hash_group(hash_key, text, mempcpy(text, account.data, account.size), group_id, ret);
}

/* Both keys are scoped by account, and a deduplication key by group as well. */
static void add_item(struct publish_writer *w, size_t body_at, const struct system_metadata *system,
                     enum key_kind hash_kind, const uint8_t *hash) {
    struct publish_item *item = next_item(w);
    *item = (struct publish_item){.body_bytes = w->bodies->size - body_at};
    struct slice account = w->publisher.account;
    struct slice id = hash ? slice_make(hash, CONTENT_HASH_BYTES) : system->deduplication_id;
    ASSERT(account.size + system->group_id.size + 2 + id.size <= KEY_TEXT_BYTES_MAX);

    const uint8_t *secret = (const uint8_t *)w->hash_key.data;
    uint8_t text[KEY_TEXT_BYTES_MAX];
    uint8_t *end = mempcpy(text, account.data, account.size);
    if (system->group_id.data) {
        end = hash_group(w->hash_key, text, end, system->group_id, item->group_key);
        item->flags |= ITEM_GROUPED;
    }
    if (id.data) {
        *end++ = 0xff; /* In no UTF-8, so it ends the group id. */
        *end++ = hash ? hash_kind : KEY_ID;
        end = mempcpy(end, id.data, id.size);
        crypto_shorthash_siphashx24((uint8_t *)&item->deduplication_key, text, end - text, secret);
        item->flags |= ITEM_DEDUPLICATED;
    }
}

static bool wants_hash(const struct publish_writer *w, const struct system_metadata *system) {
    return w->deduplicates_content && !system->deduplication_id.data;
}

static enum key_kind raw_hash_kind(const struct raw_entry *entry) {
    return entry->metadata.count ? KEY_DATA_AND_METADATA_HASH : KEY_DATA_HASH;
}

void publish_add_raw(struct publish_writer *w, enum event_kind kind, const struct raw_entry *entry,
                     const struct event_origin *origin) {
    uint8_t digest[CONTENT_HASH_BYTES];
    uint8_t *hash = wants_hash(w, &entry->system) ? digest : NULL;
    size_t body_at = w->bodies->size;
    event_write_raw(w->bodies, kind, entry, origin, hash);
    add_item(w, body_at, &entry->system, raw_hash_kind(entry), hash);
}

void publish_add_decoded(struct publish_writer *w, const struct raw_entry *entry, struct slice json,
                         const struct event_schema *schema) {
    uint8_t digest[CONTENT_HASH_BYTES];
    uint8_t *hash = wants_hash(w, &entry->system) ? digest : NULL;
    size_t body_at = w->bodies->size;
    event_write_decoded(w->bodies, entry, json, schema, hash);
    add_item(w, body_at, &entry->system, raw_hash_kind(entry), hash);
}

void publish_add_envelope(struct publish_writer *w, const struct envelope_entry *entry,
                          const struct event_origin *origin, const struct event_history *history) {
    uint8_t digest[CONTENT_HASH_BYTES];
    uint8_t *hash = wants_hash(w, &entry->system) ? digest : NULL;
    size_t body_at = w->bodies->size;
    event_write_envelope(w->bodies, entry, origin, history, hash);
    add_item(w, body_at, &entry->system, KEY_ENVELOPE_HASH, hash);
}

void publish_add_message(struct publish_writer *w, const struct queue_settings *settings,
                         const struct message *message, bool deduplicates) {
    size_t body_at = w->bodies->size;
    message_write(w->bodies, message);
    struct publish_item *item = next_item(w);
    *item = (struct publish_item){.body_bytes = w->bodies->size - body_at};
    item->message.timing_ms = message->sent_ms && !settings->is_fifo.value
                                  ? -message->sent_ms
                                  : message->delay_s * SECOND_MS;
    if (!settings->is_fifo.value)
        return;

    /* Two groups with one hash would be received as one, which keeps both in order. */
    const uint8_t *secret = (const uint8_t *)w->hash_key.data;
    struct slice group_id = message->group_id;
    crypto_shorthash((uint8_t *)&item->message.group, (const uint8_t *)group_id.data, group_id.size,
                     secret);
    item->message.group |= 1;
    if (!deduplicates)
        return;
    uint8_t text[KEY_TEXT_BYTES_MAX];
    uint8_t *end = text;
    if (slice_is(settings->deduplication_scope, "messageGroup"))
        end = mempcpy(end, group_id.data, group_id.size);
    *end++ = ' '; /* In neither id. */
    end = mempcpy(end, message->deduplication_id.data, message->deduplication_id.size);
    crypto_shorthash_siphashx24((uint8_t *)&item->deduplication_key, text, end - text, secret);
    item->flags |= ITEM_DEDUPLICATED;
}

void publish_add_refused(struct publish_writer *w) {
    *next_item(w) = (struct publish_item){.flags = ITEM_REFUSED};
}

void publish_stop_at_refusal(struct publish_writer *w) {
    struct publish_header *header = (void *)(w->command->data + sizeof(struct command_header));
    struct publish_item *items = (void *)(header + 1);
    size_t i = 0;
    for (w->bodies->size = 0; i < header->item_count && !(items[i].flags & ITEM_REFUSED); i++)
        w->bodies->size += items[i].body_bytes;
    for (; i < header->item_count; i++)
        items[i] = (struct publish_item){.flags = ITEM_REFUSED};
}

int publish_end(struct publish_writer *w, struct bus_log *log, struct error *error) {
    if (w->bodies->size == 0)
        return 0;
    struct seal_key key;
    int r = bus_log_sealing_key(log, &key, error);
    if (r < 0)
        return r;
    struct publish_header *header = (void *)(w->command->data + sizeof(struct command_header));
    header->sealed_bytes = w->bodies->size + SEAL_OVERHEAD_BYTES;
    seal_add(w->command, &key, (struct seal_place){SEALED_BODIES, log->bus, 0},
             buffer_slice(w->bodies));
    return 0;
}
