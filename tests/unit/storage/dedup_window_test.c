#include "base/budget.h"
#include "storage/dedup_chunk.h"
#include "storage/dedup_window.h"

#include <xxhash.h>

#include "tests/unit/storage/scratch.h"
#include "tests/unit/support/check.h"

static struct dedup_key key_of(uint64_t n) {
    XXH128_hash_t hash = XXH3_128bits(&n, sizeof n);
    return (struct dedup_key){hash.low64, hash.high64};
}

static void agrees_with_a_plain_table(void) {
    enum {
        KEYS = 5000,
        WINDOW_MS = 700
    };
    g_autofree struct {
        uint64_t offset;
        int64_t time_ms;
    } *firsts = g_malloc0_n(KEYS, sizeof *firsts);
    AUTO_SCRATCH s = scratch_new();
    struct dedup_window w;
    dedup_window_open(&w, s.overlay, 1, (struct dedup_span){0});

    int64_t now_ms = WINDOW_MS;
    size_t duplicates = 0;
    for (uint64_t offset = 0; offset < 100000; offset++) {
        now_ms += random_below(20000) == 0 ? WINDOW_MS : random_below(4) == 0;
        if (random_below(500) == 0)
            dedup_window_expire(&w, now_ms - WINDOW_MS);
        if (random_below(3000) == 0) {
            dedup_window_save(&w);
            scratch_checkpoint(&s);
            dedup_window_close(&w);
            dedup_window_open(&w, s.overlay, 1, w.span);
        }
        size_t n = random_below(KEYS);
        if (firsts[n].time_ms > now_ms - WINDOW_MS) {
            duplicates++;
        } else {
            firsts[n].offset = offset;
            firsts[n].time_ms = now_ms;
        }
        g_assert_cmpuint(dedup_window_admit(&w, key_of(n), offset, now_ms, now_ms - WINDOW_MS), ==,
                         firsts[n].offset);
    }
    g_assert_cmpuint(duplicates, >, 10000);
    dedup_window_close(&w);
}

static void equal_tags_are_not_duplicates(void) {
    AUTO_SCRATCH s = scratch_new();
    struct dedup_window w;
    dedup_window_open(&w, s.overlay, 1, (struct dedup_span){0});
    for (int pass = 0; pass < 2; pass++) {
        for (uint64_t n = 0; n < 300; n++)
            g_assert_cmpuint(
                dedup_window_admit(&w, (struct dedup_key){0, n}, pass * 1000L + n, 1, 0), ==, n);
    }
    dedup_window_close(&w);
}

static void positions_pass_32_bits(void) {
    AUTO_SCRATCH s = scratch_new();
    struct dedup_window w;
    uint64_t start = (1ULL << 32) - 500;
    dedup_window_open(&w, s.overlay, 1, (struct dedup_span){start, start});
    for (int pass = 0; pass < 2; pass++) {
        for (uint64_t n = 0; n < 1000; n++)
            g_assert_cmpuint(dedup_window_admit(&w, key_of(n), pass * 1000L + n, 1, 0), ==, n);
    }
    dedup_window_close(&w);
}

static void a_chunk_fits_a_page_in_batches_and_one_by_one(void) {
    const int batch_sizes[] = {1, 2, 10, 100};
    for (size_t b = 0; b < G_N_ELEMENTS(batch_sizes); b++) {
        struct dedup_entry entries[DEDUP_CHUNK_ENTRIES];
        for (int i = 0; i < DEDUP_CHUNK_ENTRIES; i++)
            entries[i] = (struct dedup_entry){key_of(i), (1ULL << 40) + i,
                                              (1LL << 41) + 31L * (i / batch_sizes[b])};
        AUTO_BUFFER chunk = {0};
        dedup_chunk_write(&chunk, entries, DEDUP_CHUNK_ENTRIES);
        g_assert_cmpuint(chunk.size, <=, 4072);
        for (size_t i = 0; i < DEDUP_CHUNK_ENTRIES; i++) {
            struct dedup_entry entry = dedup_chunk_entry(buffer_slice(&chunk), i);
            g_assert_cmpmem(&entry, sizeof entry, &entries[i], sizeof entry);
        }
    }
}

static void memory_follows_the_live_keys(void) {
    enum {
        KEYS = 400000
    };
    AUTO_SCRATCH s = scratch_new();
    struct dedup_window w;
    dedup_window_open(&w, s.overlay, 1, (struct dedup_span){0});
    for (int64_t n = 1; n <= 3L * KEYS; n++) {
        dedup_window_admit(&w, key_of(n), n, n, n - KEYS);
        if (n % (KEYS / 16) == 0) {
            g_assert_cmpuint(budget_used(BUDGET_DEDUPLICATION), <=, 16 * MIN(n, KEYS));
            dedup_window_expire(&w, n - KEYS);
            scratch_checkpoint(&s);
        }
    }
    dedup_window_expire(&w, INT64_MAX);
    scratch_checkpoint(&s);
    g_assert_cmpuint(budget_used(BUDGET_DEDUPLICATION), ==, 0);
    g_assert_cmpuint(scratch_count_rows(&s, TABLE_DEDUP), <=, 1);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/dedup/agrees_with_a_plain_table", agrees_with_a_plain_table);
    g_test_add_func("/dedup/equal_tags_are_not_duplicates", equal_tags_are_not_duplicates);
    g_test_add_func("/dedup/positions_pass_32_bits", positions_pass_32_bits);
    g_test_add_func("/dedup/chunk_size", a_chunk_fits_a_page_in_batches_and_one_by_one);
    g_test_add_func("/dedup/memory_follows_the_live_keys", memory_follows_the_live_keys);
    return g_test_run();
}
