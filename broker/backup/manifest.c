#include "broker/backup/manifest.h"

#include <sodium.h>
#include <stdlib.h>
#include <xxhash.h>

#include "storage/format.h"

/* RFC 9106's choice for where memory is short. */
#define PASSES 3
#define MEMORY_KIB (64 * KiB)
/* The recipe is followed before anything vouches for it. */
#define PASSES_MAX 16
#define MEMORY_KIB_MAX MiB
#define CHECKSUM_BYTES sizeof(uint64_t)

_Static_assert(RECIPE_SALT_BYTES == crypto_pwhash_argon2id_SALTBYTES, "it is Argon2id's");

/* clang-format off */
static const struct shape shape_pack = STRUCTURE_OF(struct pack_entry,
    REQUIRED(id, "id", shape_counter),
    REQUIRED(size, "size", shape_counter),
    REQUIRED(key, "key", shape_blob),
    REQUIRED(has_rows, "has_rows", shape_counter));
static const struct shape shape_packs = LIST_OF(shape_pack);

static const struct shape shape_run = STRUCTURE_OF(struct run,
    REQUIRED(bus, "log", shape_counter),
    REQUIRED(first_offset, "first_offset", shape_counter),
    REQUIRED(end_offset, "end_offset", shape_counter),
    REQUIRED(last_ms, "last_ms", shape_counter),
    REQUIRED(pack_id, "pack", shape_counter),
    REQUIRED(position, "position", shape_counter),
    REQUIRED(end_position, "end_position", shape_counter));
static const struct shape shape_runs = LIST_OF(shape_run);

static const struct shape shape_manifest = STRUCTURE_OF(struct manifest,
    REQUIRED(packed_summary, "summary", shape_blob),
    REQUIRED(packs, "packs", shape_packs),
    REQUIRED(runs, "runs", shape_runs));
/* clang-format on */

struct key_recipe key_recipe_generate(void) {
    struct key_recipe recipe = {.passes = PASSES, .memory_kib = MEMORY_KIB};
    randombytes_buf(recipe.salt, sizeof recipe.salt);
    return recipe;
}

int key_recipe_follow(const struct key_recipe *recipe, struct slice passphrase,
                      struct seal_key *ret, struct error *error) {
    ret->id = 0;
    if (crypto_pwhash(ret->bytes, sizeof ret->bytes, passphrase.data, passphrase.size, recipe->salt,
                      recipe->passes, recipe->memory_kib * KiB, crypto_pwhash_ALG_ARGON2ID13) != 0)
        return error_set(error, ENOMEM, "cannot get %u KiB to make a key of the passphrase",
                         recipe->memory_kib);
    return 0;
}

static int check_version(uint32_t version, const char *path, struct error *error) {
    if (version == BACKUP_VERSION)
        return 0;
    return error_set(error, ENOTSUP,
                     "%s is in backup format %u, and this Trestle reads format %u; use %s", path,
                     version, BACKUP_VERSION,
                     version > BACKUP_VERSION ? "a newer release" : "an undamaged copy");
}

static bool is_bearable(const struct key_recipe *recipe) {
    return recipe->passes >= crypto_pwhash_argon2id_OPSLIMIT_MIN && recipe->passes <= PASSES_MAX &&
           recipe->memory_kib * KiB >= crypto_pwhash_argon2id_MEMLIMIT_MIN &&
           recipe->memory_kib <= MEMORY_KIB_MAX;
}

/* Every version is to keep the magic, the version and the checksum where they are. */
int manifest_read_header(struct slice file, const char *path, struct manifest_header *ret,
                         struct error *error) {
    if (file.size < sizeof *ret + SEAL_OVERHEAD_BYTES + CHECKSUM_BYTES)
        return error_set(error, EBADMSG, "%s is cut short: it has %zu bytes", path, file.size);
    memcpy(ret, file.data, sizeof *ret);
    if (memcmp(ret->magic, MANIFEST_MAGIC, sizeof ret->magic) != 0)
        return error_set(error, EBADMSG, "%s is not the manifest of a backup", path);
    uint64_t checksum;
    memcpy(&checksum, file.data + file.size - CHECKSUM_BYTES, CHECKSUM_BYTES);
    if (checksum != XXH3_64bits(file.data, file.size - CHECKSUM_BYTES))
        return error_set(error, EBADMSG, "%s is damaged or cut short: it fails its checksum", path);
    int r = check_version(ret->version, path, error);
    if (r == 0 && !is_bearable(&ret->recipe))
        return error_set(error, EBADMSG,
                         "%s has been altered: it asks Argon2id for %u passes over %u KiB", path,
                         ret->recipe.passes, ret->recipe.memory_kib);
    return r;
}

static struct seal_place place_of(const struct manifest_header *header) {
    return (struct seal_place){SEALED_MANIFEST, header->number, header->version};
}

int manifest_open(struct slice file, const struct seal_key *key, const char *path,
                  struct arena *arena, struct manifest *ret, struct error *error) {
    struct manifest_header header;
    memcpy(&header, slice_take(&file, sizeof header).data, sizeof header);
    file.size -= CHECKSUM_BYTES;
    AUTO_BUFFER plain = {0};
    if (!seal_open(&plain, key, place_of(&header), file))
        return error_set(error, EKEYREJECTED,
                         "the passphrase is wrong for %s, or that file has been altered", path);
    int r = manifest_parse(arena_copy(arena, buffer_slice(&plain)), path, arena, ret, error);
    ret->number = header.number;
    return r;
}

static bool is_sound_identity(const struct identity *identity) {
    const struct id_fork *forks = identity->forks.items;
    for (size_t i = 0; i < identity->forks.count; i++) {
        if (forks[i].ends.size % sizeof(struct fork_end) != 0)
            return false;
    }
    return identity->hash_key.size == HASH_KEY_BYTES &&
           identity->event_id_key.size == EVENT_ID_KEY_BYTES &&
           identity->vault_key.size == SEAL_KEY_BYTES && identity->cluster_id.size > 0 &&
           identity->root.id.size > 0 && identity->root.secret.size > 0 &&
           identity->region.size > 0;
}

static bool are_sound_keys(const struct list *list) {
    const struct named_key *keys = list->items;
    bool has_cluster_key = false;
    for (size_t i = 0; i < list->count; i++) {
        if (!keyring_name_is_valid(keys[i].name) || keys[i].bytes.size != SEAL_KEY_BYTES)
            return false;
        has_cluster_key |= slice_is(keys[i].name, CLUSTER_KEY_NAME);
    }
    return has_cluster_key;
}

static bool are_sound_spans(const struct list *list) {
    const struct bus_span *spans = list->items;
    for (size_t i = 0; i < list->count; i++) {
        if (spans[i].bus <= (i > 0 ? spans[i - 1].bus : 0) || spans[i].bus > INT64_MAX ||
            spans[i].bounds.kept_offset > spans[i].bounds.end_offset)
            return false;
    }
    return true;
}

static int senseless(const char *path, const char *part, struct error *error) {
    return error_set(error, EBADMSG, "%s is unusable: its %s no sense", path, part);
}

int manifest_parse_summary(struct slice packed, const char *path, struct arena *arena,
                           struct backup_summary *ret, struct error *error) {
    *ret = (struct backup_summary){0};
    if (shape_from_msgpack(&shape_backup_summary, packed, arena, ret) < 0)
        return senseless(path, "summary makes", error);
    int r = format_check_version(ret->format_version, path, error);
    if (r == 0 && !(is_sound_identity(&ret->identity) && are_sound_keys(&ret->master_keys) &&
                    are_sound_spans(&ret->spans) && ret->checkpoint.point.index > 0 &&
                    ret->time_ms >= 0 && ret->time_ms <= TIME_MS_MAX))
        return senseless(path, "summary makes", error);
    return r;
}

static bool are_sound_packs(const struct list *list) {
    const struct pack_entry *packs = list->items;
    for (size_t i = 0; i < list->count; i++) {
        if (packs[i].key.size != SEAL_KEY_BYTES || (i > 0 && packs[i].id <= packs[i - 1].id))
            return false;
    }
    return true;
}

static bool lies_in_pack(const struct manifest *m, const struct run *run) {
    const struct pack_entry *pack = manifest_find_pack(m, run->pack_id);
    return pack && !pack->has_rows && run->position < run->end_position &&
           run->end_position <= pack->size;
}

/* Only a log's first run may start early, with records that have expired since it was taken. */
static bool do_runs_cover_spans(const struct manifest *m) {
    const struct run *runs = m->runs.items;
    size_t at = 0;
    for (size_t i = 0; i < m->summary.spans.count; i++) {
        const struct bus_span *span = (const struct bus_span *)m->summary.spans.items + i;
        uint64_t next = span->bounds.kept_offset;
        for (size_t first = at; at < m->runs.count && runs[at].bus == span->bus; at++) {
            const struct run *run = &runs[at];
            if ((at == first ? run->first_offset > next : run->first_offset != next) ||
                run->end_offset <= next || !lies_in_pack(m, run))
                return false;
            next = run->end_offset;
        }
        if (next != span->bounds.end_offset)
            return false;
    }
    return at == m->runs.count;
}

int manifest_parse(struct slice plain, const char *path, struct arena *arena, struct manifest *ret,
                   struct error *error) {
    *ret = (struct manifest){0};
    if (shape_from_msgpack(&shape_manifest, plain, arena, ret) < 0 || !ret->packed_summary.data ||
        !are_sound_packs(&ret->packs))
        return senseless(path, "contents make", error);
    int r = manifest_parse_summary(ret->packed_summary, path, arena, &ret->summary, error);
    return r < 0 || do_runs_cover_spans(ret) ? r : senseless(path, "list of records makes", error);
}

void manifest_seal(const struct manifest *m, const struct key_recipe *recipe,
                   const struct seal_key *key, struct buffer *out) {
    struct manifest_header header = {
        .version = BACKUP_VERSION, .number = m->number, .recipe = *recipe};
    memcpy(header.magic, MANIFEST_MAGIC, sizeof header.magic);
    AUTO_BUFFER plain = {0};
    shape_to_msgpack(&shape_manifest, m, &plain);
    size_t start = out->size;
    buffer_add(out, slice_make(&header, sizeof header));
    seal_add(out, key, place_of(&header), buffer_slice(&plain));
    uint64_t checksum = XXH3_64bits(out->data + start, out->size - start);
    buffer_add(out, slice_make(&checksum, sizeof checksum));
}

static int compare_with_pack(const void *id, const void *pack) {
    return COMPARE(*(const uint64_t *)id, ((const struct pack_entry *)pack)->id);
}

const struct pack_entry *manifest_find_pack(const struct manifest *m, uint64_t id) {
    return m->packs.count == 0 ? NULL
                               : bsearch(&id, m->packs.items, m->packs.count,
                                         sizeof(struct pack_entry), compare_with_pack);
}

static uint64_t bytes_from(const struct manifest *m, uint64_t first_id) {
    const struct pack_entry *packs = m->packs.items;
    uint64_t bytes = 0;
    for (size_t i = 0; i < m->packs.count; i++)
        bytes += packs[i].id >= first_id ? packs[i].size : 0;
    return bytes;
}

uint64_t manifest_bytes(const struct manifest *m) {
    return bytes_from(m, 0);
}

uint64_t manifest_own_bytes(const struct manifest *m) {
    return bytes_from(m, m->number * PACKS_PER_BACKUP_MAX);
}
