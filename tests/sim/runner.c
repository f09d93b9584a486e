#include "tests/sim/runner.h"

#include <curl/curl.h>
#include <sodium.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

/* For a thread that loops without ever waiting. */
#define CPU_SECONDS_MAX 120

/* In memory that the children share. */
struct job {
    pid_t child; /* 0 if it is free. */
    uint64_t seed;
    struct record_of_run run;
};

static void start_job(const struct campaign *campaign, struct job *job, uint64_t seed) {
    *job = (struct job){.seed = seed};
    (void)fflush(NULL);
    pid_t child = fork();
    ASSERT(child >= 0);
    if (child == 0) {
        setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_sec = CPU_SECONDS_MAX}, NULL);
        record_begin(&job->run, campaign->prints_trace);
        story_run(seed, campaign->premise);
    }
    job->child = child;
}

static struct job *await_job(struct job *jobs) {
    int status;
    pid_t child = wait(&status);
    ASSERT(child > 0);
    struct job *job = jobs;
    while (job->child != child)
        job++;
    job->child = 0;
    if (WIFSIGNALED(status))
        g_strlcpy(job->run.cause, g_strsignal(WTERMSIG(status)), sizeof job->run.cause);
    else if (!job->run.has_passed && !*job->run.cause)
        g_snprintf(job->run.cause, sizeof job->run.cause, "exit status %d", WEXITSTATUS(status));
    return job;
}

void campaign_add_run(struct record_of_run *total, const struct record_of_run *run) {
    total->has_passed &= run->has_passed;
    total->trace_hash += run->trace_hash;
    total->duration_us += run->duration_us;
    for (size_t i = 0; i < SIGHT_COUNT; i++)
        total->sights[i] += run->sights[i];
    for (size_t i = 0; i < KIND_COUNT; i++)
        total->faults[i] += run->faults[i];
}

struct record_of_run campaign_run(const struct campaign *campaign) {
    /* The first call of each draws random bytes or is slow, and neither belongs in a run. */
    bool is_ready = sodium_init() >= 0 && curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK;
    size_t bytes = campaign->jobs * sizeof(struct job);
    struct job *jobs = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    ASSERT(is_ready && jobs != MAP_FAILED);

    struct record_of_run total = {.has_passed = true};
    uint64_t seed = campaign->first_seed;
    size_t busy_count = 0;
    for (; busy_count < campaign->jobs && seed <= campaign->last_seed; busy_count++)
        start_job(campaign, &jobs[busy_count], seed++);
    while (busy_count > 0) {
        struct job *job = await_job(jobs);
        campaign_add_run(&total, &job->run);
        campaign->on_result(job->seed, &job->run, campaign->context);
        if (seed <= campaign->last_seed)
            start_job(campaign, job, seed++);
        else
            busy_count--;
    }
    munmap(jobs, bytes);
    curl_global_cleanup();
    return total;
}
