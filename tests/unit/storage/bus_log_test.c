#include "base/clock.h"
#include "storage/bus_log_checkpoint.h"
#include "storage/disk.h"
#include "storage/excerpt.h"
#include "storage/log_keys.h"
#include "storage/log_reader.h"
#include "tests/unit/storage/scratch.h"
#include "tests/unit/support/check.h"

/* Each run of this many records shares a time, and times are a minute apart. */
#define RUN 10

struct story {
    struct scratch scratch;
    struct log_home home;
    struct bus_log *log;
    struct log_bounds checkpointed;
    struct seal_key key;
    struct error error;
};

static int64_t time_of(uint64_t offset) {
    return (int64_t)(offset / RUN + 1) * MINUTE_MS;
}

/* A few records are empty, and a few are larger than a block. */
static struct record record_of(uint64_t offset, struct buffer *text) {
    size_t size = offset % 997 == 500 ? 2 * BLOCK_BYTES : offset * 7919 % 3000;
    text->size = 0;
    memset(buffer_extend(text, size), (char)offset, size);
    uint64_t sequence = offset % 3 ? offset / 3 + 1 : 0;
    return (struct record){offset,
                           time_of(offset),
                           sequence,
                           sequence > 1 ? offset - 3 : 0,
                           offset / RUN % 2 ? SLICE("odd") : SLICE("even"),
                           buffer_slice(text),
                           NULL};
}

static void append_runs(struct story *s, size_t runs) {
    AUTO_BUFFER text = {0};
    for (size_t i = 1; i <= runs * RUN; i++) {
        struct record record = record_of(bus_log_next_offset(s->log), &text);
        bus_log_append(s->log, &record);
        if (i % RUN == 0)
            bus_log_publish(s->log);
    }
}

static void set_locked(struct story *s, bool is_locked) {
    bus_log_set_keys(s->log, SLICE("payments"), &s->key, !is_locked);
}

/* Each run comes as the sealed bodies of one command. */
static void append_veiled_runs(struct story *s, size_t runs) {
    AUTO_BUFFER text = {0};
    for (; runs > 0; runs--) {
        AUTO_BUFFER bodies = {0};
        AUTO_BUFFER sealed = {0};
        for (size_t i = 0; i < RUN; i++)
            buffer_add(&bodies, record_of(bus_log_next_offset(s->log) + i, &text).body);
        seal_add(&sealed, &s->key, (struct seal_place){SEALED_BODIES, s->log->bus, 0},
                 buffer_slice(&bodies));
        struct slice veil = buffer_slice(&sealed);
        struct slice rest = slice_make(sealed.data + SEAL_HEAD_BYTES, bodies.size);
        for (size_t i = 0; i < RUN; i++) {
            struct record record = record_of(bus_log_next_offset(s->log), &text);
            record.body = slice_take(&rest, record.body.size);
            record.veil = &veil;
            bus_log_append(s->log, &record);
        }
        bus_log_publish(s->log);
    }
}

static void expect_up_to(struct story *s, struct log_reader *reader, uint64_t end) {
    AUTO_BUFFER text = {0};
    while (reader->offset < end) {
        struct record expected = record_of(reader->offset, &text);
        g_assert_cmpint(log_reader_next(reader, &s->error), ==, 1);
        g_assert_cmpmem(&reader->record, offsetof(struct record, publisher), &expected,
                        offsetof(struct record, publisher));
        assert_slices_equal(reader->record.publisher, expected.publisher);
        g_assert_true(slice_equal(reader->record.body, expected.body));
    }
}

static void index_log(struct store_txn *txn, void *argument) {
    struct story *s = argument;
    bus_log_index(s->log, s->checkpointed, txn);
}

static void await_writer(struct story *s) {
    bus_log_seal(s->log);
    g_assert_true(log_writer_wait(s->home.writer, log_writer_ticket(s->home.writer)));
}

static void checkpoint(struct story *s) {
    await_writer(s);
    s->checkpointed = (struct log_bounds){s->log->kept_offset, s->log->end_offset};
    assert_ok(bus_log_sync(s->log, s->checkpointed, &s->error), &s->error);
    assert_ok(store_write(s->home.store, index_log, s, &s->error), &s->error);
    bus_log_settle(s->log, s->checkpointed, true);
}

static int restart(struct story *s) {
    g_clear_pointer(&s->home.writer, log_writer_stop);
    g_clear_pointer(&s->log, bus_log_unref);
    s->home.writer = log_writer_start(s->home.folder);
    s->log = bus_log_new(&s->home, 1, s->checkpointed);
    set_locked(s, false);
    int r = bus_log_check(s->log, &s->error);
    return r < 0 ? r : bus_log_cut(s->log, &s->error);
}

static guint count_segments(const struct story *s) {
    g_autoptr(GArray) segments = disk_list_numbered(s->log->path, SEGMENT_SUFFIX);
    return segments->len;
}

static void set_up(struct story *s, const void *unused) {
    s->scratch = scratch_new();
    s->home =
        (struct log_home){.folder = s->scratch.folder, .store = s->scratch.store, .writer = NULL};
    s->home.vault_key = seal_key_generate(VAULT_KEY_ID);
    s->key = seal_key_generate(1);
    assert_ok(restart(s), &s->error);
}

static void tear_down(struct story *s, const void *unused) {
    log_writer_stop(s->home.writer);
    bus_log_unref(s->log);
    scratch_free(&s->scratch);
}

static void reads_from_every_tier(struct story *s, const void *unused) {
    AUTO_READER follower = log_reader_at(s->log, 0);
    AUTO_READER jumper = log_reader_at(s->log, 0);
    for (int step = 0; step < 200; step++) {
        append_runs(s, random_below(12) + 1);
        if (step % 90 == 20)
            checkpoint(s);
        uint64_t end = s->log->end_offset;
        expect_up_to(s, &follower, end);
        g_assert_cmpint(log_reader_next(&follower, &s->error), ==, 0);
        jumper.offset = random_below(end);
        expect_up_to(s, &jumper, MIN(jumper.offset + 20, end));

        uint64_t wanted = random_below(end + RUN) / RUN * RUN;
        uint64_t found;
        assert_ok(
            log_offset_at(s->log, time_of(wanted) - (int64_t)random_below(2), &found, &s->error),
            &s->error);
        g_assert_cmpuint(found, ==, wanted);
    }
}

static void reads_small_blocks_from_every_tier(struct story *s, const void *unused) {
    s->log->block_bytes = SMALL_BLOCK_BYTES;
    reads_from_every_tier(s, NULL);
    checkpoint(s);
    struct extent extent;
    for (uint64_t at = 0; bus_log_find_extent(s->log, at, &extent); at = extent.bounds.end_offset) {
        AUTO_READER reader = log_reader_at(s->log, at);
        g_assert_cmpint(log_reader_next(&reader, &s->error), ==, 1);
        if (extent.bounds.end_offset > at + 1)
            g_assert_cmpuint(reader.block->size, <=, SMALL_BLOCK_BYTES);
    }
}

static void restart_returns_to_the_checkpoint(struct story *s, const void *unused) {
    append_runs(s, 100);
    checkpoint(s);
    guint segments = count_segments(s);
    append_runs(s, 200);
    await_writer(s);
    g_assert_cmpuint(count_segments(s), >, segments);

    assert_ok(restart(s), &s->error);
    g_assert_cmpuint(count_segments(s), ==, segments);
    append_runs(s, 50);
    checkpoint(s);
    assert_ok(restart(s), &s->error);
    AUTO_READER reader = log_reader_at(s->log, 0);
    expect_up_to(s, &reader, 150L * RUN);
}

static void trimming_removes_only_expired_files(struct story *s, const void *unused) {
    append_runs(s, 400);
    checkpoint(s);
    guint segments = count_segments(s);
    s->log->kept_offset = 2005;
    checkpoint(s);
    g_assert_cmpuint(count_segments(s), <, segments);

    assert_ok(restart(s), &s->error);
    AUTO_READER reader = log_reader_at(s->log, 2004);
    g_assert_cmpint(log_reader_next(&reader, &s->error), ==, -ERANGE);
    assert_ok(log_offset_at(s->log, 0, &reader.offset, &s->error), &s->error);
    g_assert_cmpuint(reader.offset, ==, 2005);
    expect_up_to(s, &reader, 4000);

    s->log->kept_offset = 4000;
    checkpoint(s);
    g_assert_cmpuint(count_segments(s), ==, 0);
    g_assert_cmpuint(scratch_count_rows(&s->scratch, TABLE_EXTENTS), ==, 0);
    assert_ok(restart(s), &s->error);
    g_assert_cmpuint(bus_log_next_offset(s->log), ==, 4000);
}

static void damage_is_named(struct story *s, const void *unused) {
    append_runs(s, 200);
    checkpoint(s);
    assert_ok(restart(s), &s->error);
    g_autofree char *path = segment_path(s->log->path, 0);
    AUTO_READER reader = log_reader_at(s->log, 0);
    for (size_t at = 0; at < sizeof(struct segment_header) + 40; at += 3) {
        flip_byte(path, at);
        assert_fails(log_reader_next(&reader, &s->error), &s->error, EBADMSG, path);
        g_assert_cmpuint(reader.offset, ==, 0);
        flip_byte(path, at);
    }
    expect_up_to(s, &reader, 2000);

    g_assert_no_errno(truncate(path, 100));
    assert_fails(restart(s), &s->error, EBADMSG, "it has 100 of its");
    g_assert_no_errno(unlink(path));
    assert_fails(restart(s), &s->error, ENOENT, path);
}

static void append_locked_and_not(struct story *s) {
    for (int step = 0; step < 40; step++) {
        set_locked(s, step % 2);
        (step % 2 ? append_veiled_runs : append_runs)(s, random_below(15) + 1);
        if (step == 25)
            checkpoint(s);
    }
}

static void a_locked_log_keeps_what_it_cannot_read(struct story *s, const void *unused) {
    append_locked_and_not(s);
    AUTO_READER reader = log_reader_at(s->log, 0);
    assert_fails(log_reader_next(&reader, &s->error), &s->error, ENOKEY, "'payments'");
    set_locked(s, false);
    expect_up_to(s, &reader, s->log->end_offset);
    checkpoint(s);
    assert_ok(restart(s), &s->error);
    AUTO_READER again = log_reader_at(s->log, 0);
    expect_up_to(s, &again, s->checkpointed.end_offset);
}

/* As a node does that fetches a snapshot in pieces from one that lacks the key. */
static void a_locked_log_can_be_copied_from_any_offset(struct story *s, const void *unused) {
    append_locked_and_not(s);
    struct story copy = {0};
    set_up(&copy, NULL);
    copy.key = s->key;
    copy.home.vault_key = s->home.vault_key;
    set_locked(&copy, false);
    uint64_t end = s->log->end_offset;
    for (uint64_t offset = 0; offset < end;) {
        AUTO_BUFFER excerpt = {0};
        uint64_t until = offset + 1 + random_below(70);
        assert_ok(excerpt_read(s->log, offset, MIN(end, until), 1, &excerpt, &s->error), &s->error);
        struct slice rest = buffer_slice(&excerpt);
        struct block block = {0};
        struct slice stored = segment_take(&rest, s->log->bus, &block.bounds);
        g_assert_cmpuint(block.bounds.first_offset, ==, offset);
        assert_ok(bus_log_store(copy.log, &block, stored, &s->error), &s->error);
        offset = block.bounds.end_offset;
        copy.log->end_offset = copy.log->pen.bounds.end_offset = offset;
    }
    AUTO_READER reader = log_reader_at(copy.log, 0);
    expect_up_to(&copy, &reader, end);
    for (uint64_t wanted = 0, found; wanted <= end; wanted += RUN) {
        assert_ok(log_offset_at(copy.log, time_of(wanted), &found, &s->error), &s->error);
        g_assert_cmpuint(found, ==, wanted);
    }
    tear_down(&copy, NULL);
}

/* Each body is a few words, drawn from that many of 8 random letters. */
static void append_blocks_of_words(struct story *s, size_t block_count, size_t word_count) {
    g_autofree char *words = g_malloc(8 * word_count);
    for (size_t i = 0; i < 8 * word_count; i++)
        words[i] = (char)('a' + random_below(26));
    char body[32][8];
    for (size_t n = block_count * BLOCK_BYTES / sizeof body; n > 0; n--) {
        for (size_t i = 0; i < G_N_ELEMENTS(body); i++)
            memcpy(body[i], words + 8 * random_below(word_count), 8);
        bus_log_append(s->log, &(struct record){.offset = bus_log_next_offset(s->log),
                                                .publisher = SLICE(""),
                                                .body = slice_make(body, sizeof body)});
    }
    checkpoint(s);
}

static void rebuild_every_block(struct story *s) {
    struct extent extent;
    for (uint64_t at = 0; bus_log_find_extent(s->log, at, &extent); at = extent.bounds.end_offset) {
        AUTO_BUFFER excerpt = {0};
        assert_ok(excerpt_read(s->log, at, extent.bounds.end_offset, SIZE_MAX, &excerpt, &s->error),
                  &s->error);
        struct rebuild b;
        rebuild_init(&b, s->log, &extent);
        g_assert_true(rebuild_add(&b, buffer_slice(&excerpt)) && rebuild_is_whole(&b));
        assert_ok(rebuild_store(&b, &s->error), &s->error);
        rebuild_free(&b);
    }
}

static void skims_only_while_that_loses_little(struct story *s, const void *unused) {
    append_blocks_of_words(s, 4, 100000);
    g_assert_true(s->log->skims);
    rebuild_every_block(s);
    append_blocks_of_words(s, 130, 1000);
    g_assert_false(s->log->skims);
}

#define ADD(test) g_test_add("/bus_log/" #test, struct story, NULL, set_up, test, tear_down)

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    ADD(reads_from_every_tier);
    ADD(reads_small_blocks_from_every_tier);
    ADD(restart_returns_to_the_checkpoint);
    ADD(trimming_removes_only_expired_files);
    ADD(damage_is_named);
    ADD(a_locked_log_keeps_what_it_cannot_read);
    ADD(a_locked_log_can_be_copied_from_any_offset);
    ADD(skims_only_while_that_loses_little);
    return g_test_run();
}
