/* The fixed seeds, and the proof that the simulator repeats itself and that its checks can fail. */
#include <inttypes.h>

#include "tests/sim/runner.h"

#ifdef __SANITIZE_ADDRESS__
#define SEEDS 58
#define NEEDS_EVERY_FAULT false /* The rarest can take twice as many. */
#else
#define SEEDS 160
#define NEEDS_EVERY_FAULT true
#endif
#define FURTHER_SEEDS 4
#define SEEDS_MAX 240
#define REPEATED_SEEDS 6
#define PLANTED_SEEDS_MAX 20

static void require_pass(uint64_t seed, const struct record_of_run *run, void *unused) {
    if (run->has_passed)
        return;
    g_test_message("trestle-sim --seed %" PRIu64 " --trace: %s", seed, run->cause);
    g_test_fail();
}

/* A fault or a sight that no run has had, or NULL. */
static const char *find_gap(const struct record_of_run *total) {
    if (!NEEDS_EVERY_FAULT)
        return NULL;
    for (size_t kind = 0; kind < KIND_COUNT; kind++) {
        if (total->faults[kind] == 0)
            return kind_names[kind];
    }
    for (size_t i = 0; i < SIGHT_COUNT; i++) {
        bool is_wanted =
            sight_log_texts[i] || (i >= SIGHT_MESSAGE_SENT && i <= SIGHT_STALE_WARRANT);
        if (is_wanted && total->sights[i] == 0)
            return sight_labels[i];
    }
    return NULL;
}

/* Any change to the daemon shifts what each seed does, so more are run until nothing is missing. */
static void test_fixed_seeds(void) {
    struct record_of_run total = {0};
    for (uint64_t done = 0; done == 0 || (done < SEEDS_MAX && find_gap(&total));) {
        uint64_t last = done ? done + FURTHER_SEEDS : SEEDS;
        struct record_of_run more = campaign_run(&(struct campaign){
            .first_seed = done + 1, .last_seed = last, .jobs = 2, .on_result = require_pass});
        campaign_add_run(&total, &more);
        done = last;
    }
    if (find_gap(&total))
        g_test_fail_printf("no seed had %s", find_gap(&total));
}

static void keep_run(uint64_t seed, const struct record_of_run *run, void *ret) {
    *(struct record_of_run *)ret = *run;
}

static struct record_of_run run_seed(uint64_t seed, enum plant plant) {
    struct record_of_run run;
    campaign_run(&(struct campaign){seed, seed, 1, {.plant = plant}, false, keep_run, &run});
    return run;
}

/* The second run is in another program, with other addresses, and prints its trace. */
static void test_replay(void) {
    g_autofree char *program = g_test_build_filename(G_TEST_BUILT, "trestle-sim", NULL);
    uint64_t previous_hash = 0;
    for (uint64_t seed = 1; seed <= REPEATED_SEEDS; seed++) {
        uint64_t hash = run_seed(seed, PLANT_NONE).trace_hash;
        g_autofree char *option = g_strdup_printf("--seed=%" PRIu64, seed);
        g_autofree char *expected = g_strdup_printf("trace hash %016" PRIx64, hash);
        g_autofree char *output = NULL;
        g_assert_true(g_spawn_sync(NULL, (char *[]){program, option, "--trace", NULL}, NULL, 0,
                                   NULL, NULL, &output, NULL, NULL, NULL));
        g_assert_nonnull(strstr(output, expected));
        g_assert_cmphex(hash, !=, previous_hash);
        previous_hash = hash;
    }
}

/* Each must be caught by the check that is meant for it. */
static const char *const causes[PLANT_COUNT] = {
    [PLANT_EVERY_SYNC] = "an event is lost",
    [PLANT_JOURNAL_SYNC] = "the journal is damaged",
    [PLANT_SEGMENT_SYNC] = "is damaged",
    [PLANT_FOLDER_SYNC] = "is damaged",
    [PLANT_REORDER] = "out of order",
    [PLANT_DROP] = "never delivered",
    [PLANT_REPLAY] = "stored twice",
    [PLANT_FALSE_REFUSAL] = "was refused",
    [PLANT_STALE_READ] = "lost or hidden",
    [PLANT_DIVERGENCE] = "replicas differ",
    [PLANT_SECOND_FORWARD] = "stored twice on copy",
    [PLANT_ENDLESS_CUT] = "long after the last fault",
    [PLANT_PLAIN_JOURNAL] = "in the clear",
    [PLANT_PLAIN_BLOCK] = "compressed, but not sealed",
    [PLANT_SKIPPED_REWRAP] = "should have its key",
    [PLANT_IGNORED_WARRANT] = "after its access was taken back",
    [PLANT_SKIPPED_GRANT] = "while it had access",
    [PLANT_RESEND] = "stored twice in plain",
    [PLANT_SKIPPED_DELETE] = "after it was deleted",
    [PLANT_SHORT_LEASE] = "within its lease",
    [PLANT_LOST_MESSAGE] = "a message is lost",
};

static void test_plant(const void *argument) {
    enum plant plant = GPOINTER_TO_INT(argument);
    for (uint64_t seed = 1; seed <= PLANTED_SEEDS_MAX; seed++) {
        struct record_of_run run = run_seed(seed, plant);
        g_test_message("seed %" PRIu64 ": %s", seed, run.has_passed ? "passed" : run.cause);
        if (!run.has_passed && strstr(run.cause, causes[plant]))
            return;
    }
    g_test_fail_printf("no seed failed with '%s'", causes[plant]);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/sim/seeds", test_fixed_seeds);
    g_test_add_func("/sim/replay", test_replay);
    for (int plant = PLANT_NONE + 1; plant < PLANT_COUNT; plant++) {
        g_autofree char *path = g_strconcat("/sim/planted/", plant_names[plant], NULL);
        g_test_add_data_func(path, GINT_TO_POINTER(plant), test_plant);
    }
    return g_test_run();
}
