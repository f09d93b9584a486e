#include "storage/journal.h"

#include "storage/disk.h"
#include "tests/unit/storage/scratch.h"
#include "tests/unit/support/check.h"

static const struct journal_layout layout = {JOURNAL_FILE_BYTES_MIN, 0x5a17};
static const struct ballot ballot = {.term = 1};

struct story {
    struct scratch scratch;
    struct journal *journal;
    struct journal_mark checkpoint;
    GPtrArray *owed; /* GBytes: the entries since the checkpoint. */
    bool was_cut;
    struct error error;
};

/* Reopens the journal, and checks that it gives back exactly what is owed. */
static int restart(struct story *s) {
    g_clear_pointer(&s->journal, journal_close);
    assert_ok(journal_open(s->scratch.folder->journal_path, &layout, &s->journal, &s->error),
              &s->error);
    struct journal_recovery recovery;
    int r = journal_recover(s->journal, &s->checkpoint, s->checkpoint.index, &recovery, &s->error);
    if (r < 0)
        return r;
    g_assert_cmpuint(recovery.entries->len, ==, s->owed->len);
    for (guint i = 0; i < s->owed->len; i++)
        g_assert_true(
            slice_equal(g_array_index(recovery.entries, struct recovered_entry, i).entry.bytes,
                        slice_from_bytes(s->owed->pdata[i])));
    g_assert_cmpuint(s->journal->tail.index, ==, s->checkpoint.index + s->owed->len);
    s->was_cut =
        log_end_is_before((struct log_end){ballot.term, s->journal->tail.index}, recovery.cut);
    journal_recovery_free(&recovery);
    return 0;
}

static void set_up(struct story *s, const void *unused) {
    s->scratch = scratch_new();
    s->owed = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    assert_ok(journal_create(s->scratch.folder->journal_path, &layout, &s->error), &s->error);
    assert_ok(restart(s), &s->error);
}

static void tear_down(struct story *s, const void *unused) {
    journal_close(s->journal);
    g_ptr_array_unref(s->owed);
    scratch_free(&s->scratch);
}

/* Returns the write's position. */
static uint64_t write_bytes(struct story *s, struct slice bytes) {
    g_ptr_array_add(s->owed, g_bytes_new(bytes.data, bytes.size));
    journal_write(s->journal, &ballot, s->journal->tail.index, &(struct journal_entry){1, 1, bytes},
                  1);
    return s->journal->tail.position - journal_write_bytes(journal_entry_bytes(bytes.size));
}

static uint64_t write_filler(struct story *s, size_t size) {
    g_autofree char *bytes = g_strnfill(size, (char)('a' + random_below(26)));
    return write_bytes(s, slice_make(bytes, size));
}

static void flip(struct story *s, uint64_t position) {
    flip_byte(s->journal->paths[position / layout.file_bytes % JOURNAL_FILES],
              position % layout.file_bytes);
}

static void lose_last(struct story *s) {
    g_ptr_array_remove_index(s->owed, s->owed->len - 1);
}

static void torn_tail_is_cut(struct story *s, const void *unused) {
    write_bytes(s, SLICE("kept"));
    flip(s, write_filler(s, 20000) + 15000);
    lose_last(s);
    assert_ok(restart(s), &s->error);
    write_bytes(s, SLICE("shorter than what it overwrites"));
    assert_ok(restart(s), &s->error);
}

static void later_write_replaces_entries(struct story *s, const void *unused) {
    for (int i = 0; i < 3; i++)
        write_filler(s, 100);
    g_ptr_array_set_size(s->owed, 1);
    g_ptr_array_add(s->owed, g_bytes_new("new", 3));
    journal_write(s->journal, &ballot, 1, &(struct journal_entry){2, 1, SLICE("new")}, 1);
    assert_ok(restart(s), &s->error);
    g_assert_false(s->was_cut);
}

static void any_vouched_byte_is_damage(struct story *s, const void *unused) {
    write_bytes(s, SLICE("first"));
    uint64_t position = write_bytes(s, SLICE("8 bytes."));
    journal_write(s->journal, &ballot, s->journal->tail.index, NULL, 0);
    for (size_t at = 0; at < sizeof(struct journal_header) + journal_entry_bytes(8); at += 7) {
        flip(s, position + at);
        assert_fails(restart(s), &s->error, EBADMSG, "the write at byte 4096 of");
        assert_contains(s->error.text, "Commands 2 to 2");
        flip(s, position + at);
    }
    assert_ok(restart(s), &s->error);
}

static void damaged_empty_write_hides_nothing(struct story *s, const void *unused) {
    journal_write(s->journal, &ballot, s->journal->tail.index, NULL, 0);
    write_bytes(s, SLICE("acknowledged"));
    flip(s, 0);
    assert_fails(restart(s), &s->error, EBADMSG, "journal/0");
}

static void damage_after_a_skip_names_its_file(struct story *s, const void *unused) {
    write_filler(s, 2500 * KiB);
    uint64_t position = write_filler(s, 2500 * KiB);
    g_assert_cmpuint(position, ==, layout.file_bytes);
    write_bytes(s, SLICE("vouches"));
    flip(s, position + 5);
    assert_fails(restart(s), &s->error, EBADMSG, "byte 0 of");
    assert_contains(s->error.text, "journal/1");
}

static void torn_skip_vouches_for_nothing(struct story *s, const void *unused) {
    write_filler(s, 2500 * KiB);
    flip(s, write_filler(s, 2500 * KiB) + MiB);
    lose_last(s);
    assert_ok(restart(s), &s->error);
    g_assert_cmpuint(write_bytes(s, SLICE("fits before it")), <, layout.file_bytes);
    assert_ok(restart(s), &s->error);
}

static void laps_leave_nothing_behind(struct story *s, const void *unused) {
    while (s->journal->tail.position < 4 * journal_capacity(s->journal)) {
        size_t size = random_below(random_below(3) ? 30000 : 2 * MiB) + 1;
        if (!journal_has_room(s->journal, journal_entry_bytes(size), 0)) {
            assert_ok(restart(s), &s->error);
            s->checkpoint = s->journal->tail;
            journal_release(s->journal, &s->checkpoint);
            g_ptr_array_set_size(s->owed, 0);
        }
        uint64_t position = write_filler(s, size);
        if (random_below(8) == 0) {
            flip(s, position + random_below(sizeof(struct journal_header) + size));
            lose_last(s);
            assert_ok(restart(s), &s->error);
            g_assert_true(s->was_cut);
        }
    }
}

static void newer_format_is_refused(struct story *s, const void *unused) {
    write_bytes(s, SLICE("from the future"));
    struct journal_header header = *(struct journal_header *)s->journal->staging;
    header.version++;
    header.checksum =
        journal_checksum(s->journal, &header, offsetof(struct journal_header, checksum));
    AUTO_FD fd = disk_open(s->journal->paths[0], O_WRONLY);
    g_assert_no_errno(disk_write(fd, slice_make(&header, sizeof header), 0));
    assert_fails(restart(s), &s->error, ENOTSUP, "from a newer Trestle");
}

#define ADD(test) g_test_add("/journal/" #test, struct story, NULL, set_up, test, tear_down)

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    ADD(torn_tail_is_cut);
    ADD(later_write_replaces_entries);
    ADD(any_vouched_byte_is_damage);
    ADD(damaged_empty_write_hides_nothing);
    ADD(damage_after_a_skip_names_its_file);
    ADD(torn_skip_vouches_for_nothing);
    ADD(laps_leave_nothing_behind);
    ADD(newer_format_is_refused);
    return g_test_run();
}
