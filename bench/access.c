#include "bench/access.h"

#include "bench/drivers/trestle.h"

/* Each way takes each place in the order equally often. */
#define ROUNDS (2 * WAY_COUNT)

enum way {
    WAY_OWNER,
    WAY_TLS,
    WAY_GUEST,
    WAY_COUNT,
};

/* Each way has a broker of its own, so that all the stores grow alike. */
void access_run(struct trial *t) {
    struct settings secure = *t->settings;
    secure.tls = true;
    struct trial *trials[WAY_COUNT] = {t, trial_open(&secure, 0), trial_open(t->settings, 0)};
    trestle_publish_as_guest(&trials[WAY_GUEST]->system);

    struct load_result sums[WAY_COUNT] = {0};
    for (int round = 0; round < ROUNDS; round++) {
        for (int turn = 0; turn < WAY_COUNT; turn++) {
            enum way way = (round + turn) % WAY_COUNT;
            load_add(&sums[way], trial_load(trials[way], NULL));
        }
    }

    trial_record_cost(t, sums[WAY_OWNER]);
    double *metrics = t->outcome.metrics;
    metrics[METRIC_TLS_RATE] = load_rate(sums[WAY_TLS]);
    metrics[METRIC_TLS_SHARE] = 100 * metrics[METRIC_TLS_RATE] / metrics[METRIC_RATE];
    metrics[METRIC_TLS_CPU] = load_server_cpu_us(sums[WAY_TLS]);
    metrics[METRIC_GUEST_RATE] = load_rate(sums[WAY_GUEST]);
    metrics[METRIC_GUEST_SHARE] = 100 * metrics[METRIC_GUEST_RATE] / metrics[METRIC_RATE];
    metrics[METRIC_GUEST_CPU] = load_server_cpu_us(sums[WAY_GUEST]);

    for (enum way way = 0; way < WAY_COUNT; way++)
        trial_resend(trials[way], NEWEST);
    for (enum way way = WAY_TLS; way < WAY_COUNT; way++) {
        trial_check_store(trials[way]);
        checks_add(&t->other_checks, &trials[way]->outcome.checks);
        trial_close(trials[way]);
    }
}
