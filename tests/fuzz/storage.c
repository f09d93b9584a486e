/* The targets for the readers of the data folder. */
#include "base/varint.h"
#include "storage/disk.h"
#include "storage/excerpt.h"
#include "storage/log_keys.h"
#include "storage/log_reader.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/stand_ins.h"

/* == journal ==
 * Steps that write a small ring, take checkpoints and damage it; then it is recovered. Damage that
 * a checksum shows must give an error, or the log as it stood after some write. Damage that is
 * given new checksums must at least do no harm. */

#define FILE_BYTES (3 * JOURNAL_PAGE_BYTES)
#define PAGES (JOURNAL_FILES * FILE_BYTES / JOURNAL_PAGE_BYTES)
#define WRITES_MAX 24
#define ENTRIES_PER_WRITE 3

/* Each entry's term is unique, and says what its bytes are. */
struct story {
    struct journal *journal;
    struct journal_mark checkpoint;
    struct log {
        size_t count;
        uint64_t terms[WRITES_MAX * ENTRIES_PER_WRITE];
    } logs[WRITES_MAX + 1]; /* After each write. */
    uint64_t last_term;
    bool is_damaged;
    bool is_forged;
};

static struct slice bytes_of(uint64_t term, struct arena *arena) {
    size_t size = term % 256 * 11;
    return slice_make(memset(arena_alloc(arena, size), (char)(term >> 8), size), size);
}

static void take_write(struct story *s, struct input *in) {
    struct journal *j = s->journal;
    uint8_t choice = input_take_byte(in);
    uint64_t previous_index = j->tail.index - MIN(choice / 64, j->tail.index - s->checkpoint.index);
    size_t count = choice % (ENTRIES_PER_WRITE + 1);
    struct log log = s->logs[j->tail.serial];
    log.count = count > 0 ? previous_index : log.count;

    struct journal_entry entries[ENTRIES_PER_WRITE];
    size_t body_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t term = ++s->last_term << 8 | input_take_byte(in);
        entries[i] = (struct journal_entry){term, 1, bytes_of(term, &in->arena)};
        body_bytes += journal_entry_bytes(entries[i].bytes.size);
    }
    if (j->tail.serial == WRITES_MAX || !journal_has_room(j, body_bytes, 0))
        return;
    journal_write(j, &(struct ballot){.term = 1}, log.count, entries, count);
    for (size_t i = 0; i < count; i++)
        log.terms[log.count++] = entries[i].term;
    s->logs[j->tail.serial] = log;
}

static void take_damage(struct story *s, struct input *in, bool forges) {
    const struct journal *j = s->journal;
    size_t place = input_take_byte(in) % PAGES * JOURNAL_PAGE_BYTES;
    int fd = j->fds[place / FILE_BYTES];
    size_t position = place % FILE_BYTES;
    size_t size = FILE_BYTES - position;
    struct journal_header *h = arena_alloc(&in->arena, size);
    g_assert_no_errno(disk_read(fd, h, size, position));
    char *spot = (char *)h + input_take_byte(in);
    input_take_into(in, spot, 1 + input_take_byte(in) % 8);
    if (forges && h->body_bytes <= size - sizeof *h)
        h->body_checksum = journal_checksum(j, h + 1, h->body_bytes);
    if (forges)
        h->checksum = journal_checksum(j, h, offsetof(struct journal_header, checksum));
    g_assert_no_errno(disk_write(fd, slice_make(h, JOURNAL_PAGE_BYTES), position));
    s->is_damaged = true;
    s->is_forged |= forges;
}

static void check_entries(const struct story *s, const GArray *entries, struct input *in) {
    const struct log *log = s->is_forged ? NULL : &s->logs[s->journal->tail.serial];
    if (log)
        g_assert_cmpuint(s->checkpoint.index + entries->len, ==, log->count);
    for (guint i = 0; i < entries->len; i++) {
        struct journal_entry entry = g_array_index(entries, struct recovered_entry, i).entry;
        struct slice bytes = input_copy(in, entry.bytes);
        if (log)
            g_assert_true(entry.term == log->terms[s->checkpoint.index + i] &&
                          slice_equal(bytes, bytes_of(entry.term, &in->arena)));
    }
}

static void run_journal(struct input *in) {
    AUTO_JOURNAL j = stand_in_journal(FILE_BYTES);
    struct story *s = ARENA_NEW(&in->arena, struct story, 1);
    s->journal = &j;
    for (int steps = 0; in->rest.size > 0 && steps < 2 * WRITES_MAX; steps++) {
        char step = (char)input_take_byte(in);
        if (step == 'w') {
            take_write(s, in);
        } else if (step == 'c') {
            s->checkpoint = j.tail;
            journal_release(&j, &s->checkpoint);
        } else {
            take_damage(s, in, step == 'f');
        }
    }

    struct journal_mark tail = j.tail;
    struct journal_recovery found;
    struct error error;
    if (is_refusal(journal_recover(&j, &s->checkpoint, s->checkpoint.index, &found, &error),
                   &error)) {
        g_assert_true(s->is_damaged);
        return;
    }
    if (!s->is_damaged)
        g_assert_true(memcmp(&j.tail, &tail, sizeof tail) == 0 && !found.cut.term);
    check_entries(s, found.entries, in);
    journal_recovery_free(&found);
}

const struct fuzz_target fuzz_journal = {.run = run_journal};

/* == segment ==
 * One block, sealed and checksummed around whatever the input makes of it, and then read from its
 * segment, and used as a peer's excerpt.
 *
 *   | flags | record count | where to change the header | the byte to add there | records | */

#define BUS 7
#define FIRST_OFFSET 100

enum {
    IS_VEILED = 1,      /* A record that brings sealed bodies is put in front. */
    IS_ZSTD_FRAME = 2,  /* The records are taken as compressed already. */
    KEEPS_CHECKSUM = 4, /* From before the change. */
};

static const struct seal_key vault_key = {VAULT_KEY_ID, {1}}, data_key = {1, {2}};

static void add_veil(struct buffer *records) {
    AUTO_BUFFER sealed = {0};
    AUTO_BUFFER body = {0};
    seal_add(&sealed, &data_key, (struct seal_place){SEALED_BODIES, BUS, 0}, SLICE("some bodies"));
    varint_add_slice(&body, buffer_slice(&sealed));
    buffer_add(&body, SLICE("\0\4"));
    record_add(records, &(struct block_pen){0},
               &(struct record){.publisher = SLICE(""), .body = buffer_slice(&body)});
}

static void take_block(struct input *in, struct buffer *stored) {
    uint8_t flags = input_take_byte(in);
    struct block_bounds bounds = {FIRST_OFFSET, FIRST_OFFSET + input_take_byte(in), 1, 100};
    size_t spot = input_take_byte(in);
    uint8_t change = input_take_byte(in);
    AUTO_BUFFER records = {0};
    if (flags & IS_VEILED)
        add_veil(&records);
    buffer_add(&records, in->rest);

    const struct seal_key *key = flags & IS_VEILED ? &vault_key : &data_key;
    segment_encode(BUS, &bounds, buffer_slice(&records), SEGMENT_COMPRESSION_LEVEL_QUICK, key,
                   stored);
    if (flags & IS_ZSTD_FRAME) {
        stored->size = sizeof(struct segment_header) + sizeof(struct segment_span);
        seal_add(stored, key, (struct seal_place){SEALED_BLOCK, BUS, FIRST_OFFSET}, in->rest);
    }
    struct segment_header *header = (void *)stored->data;
    header->frame_bytes = stored->size - sizeof *header;
    ((uint8_t *)header)[spot % stored->size] += change;
    if (!(flags & KEEPS_CHECKSUM))
        segment_narrow(stored, header->bounds.first_offset, header->bounds.end_offset);
}

/* A block gives all its records, or none. */
static void read_records(struct bus_log *log, struct input *in) {
    AUTO_READER reader = log_reader_at(log, log->kept_offset);
    struct error error;
    int r;
    while ((r = log_reader_next(&reader, &error)) > 0) {
        input_copy(in, reader.record.publisher);
        input_copy(in, reader.record.body);
    }
    g_assert_cmpuint(reader.offset, ==, is_refusal(r, &error) ? log->kept_offset : log->end_offset);
    uint64_t offset;
    if (!is_refusal(log_offset_at(log, 50, &offset, &error), &error))
        g_assert_cmpuint(offset, <=, log->end_offset);
}

static void rebuild_from(struct bus_log *log, const struct extent *extent, struct slice excerpt) {
    struct rebuild b;
    rebuild_init(&b, log, extent);
    if (rebuild_add(&b, excerpt))
        g_assert_true(rebuild_is_whole(&b));
    rebuild_free(&b);
}

static void run_segment(struct input *in) {
    AUTO_BUFFER stored = {0};
    take_block(in, &stored);
    struct slice excerpt = input_copy(in, buffer_slice(&stored));
    /* The store's index is trusted. It agrees with the header wherever an index could. */
    struct block_bounds bounds = {0};
    segment_take(&(struct slice){excerpt.data, excerpt.size}, BUS, &bounds);
    if (bounds.first_offset >= bounds.end_offset)
        bounds = (struct block_bounds){FIRST_OFFSET, FIRST_OFFSET + 1, 1, bounds.last_ms};

    g_autofree char *folder = g_dir_make_tmp("trestle-XXXXXX", NULL);
    g_assert_nonnull(folder);
    struct log_home home = {&(struct folder){.buses_path = folder}, .vault_key = vault_key};
    struct bus_log *log =
        bus_log_new(&home, BUS, (struct log_bounds){bounds.first_offset, bounds.end_offset});
    bus_log_set_keys(log, SLICE("master"), &data_key, 1);
    struct extent extent = segment_place(&(struct extent){0}, &bounds, stored.size);
    g_array_append_val(log->extents, extent);
    struct error error;
    g_assert_cmpint(segment_write(log->path, &extent, excerpt, &error), ==, 0);

    g_autofree char *path = segment_path(log->path, extent.segment);
    g_assert_false(segment_has_newer(path, BUS, 0, bounds.last_ms));
    read_records(log, in);
    rebuild_from(log, &extent, excerpt);

    g_assert_no_errno(unlink(path) ?: rmdir(log->path) ?: rmdir(folder));
    bus_log_unref(log);
}

const struct fuzz_target fuzz_segment = {.run = run_segment};
