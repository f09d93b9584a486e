/* Diagnose: what is wrong, and what to run next. docs/monitoring.md lists the findings. */
#pragma once

#include "broker/api/survey.h"
#include "broker/model/cluster.h"

/* In the order in which they are shown. */
#define FINDINGS(X)                                                                                \
    X(LOW_DISK, SEVERITY_PROBLEM)                                                                  \
    X(LOW_MEMORY, SEVERITY_PROBLEM)                                                                \
    X(NODE_UNREACHABLE, SEVERITY_PROBLEM)                                                          \
    X(NODE_BEHIND, SEVERITY_PROBLEM)                                                               \
    X(DAMAGED_BLOCKS, SEVERITY_PROBLEM)                                                            \
    X(KEY_MISSING, SEVERITY_PROBLEM)                                                               \
    X(NEAR_RETENTION, SEVERITY_PROBLEM)                                                            \
    X(TARGET_MISSING, SEVERITY_PROBLEM)                                                            \
    X(TARGET_DOWN, SEVERITY_PROBLEM)                                                               \
    X(FAILED_EVENTS, SEVERITY_PROBLEM)                                                             \
    X(DEAD_LETTERS, SEVERITY_PROBLEM)                                                              \
    X(PIPE_FAILING, SEVERITY_PROBLEM)                                                              \
    X(UNMATCHED_EVENTS, SEVERITY_PROBLEM)                                                          \
    X(CONTRACT_VIOLATIONS, SEVERITY_PROBLEM)                                                       \
    X(DEAD_LETTER_QUEUE_MISSING, SEVERITY_PROBLEM)                                                 \
    X(MIXED_VERSIONS, SEVERITY_WARNING)                                                            \
    X(FINALIZE_PENDING, SEVERITY_WARNING)                                                          \
    X(EXPIRED_EVENTS, SEVERITY_WARNING)                                                            \
    X(NEVER_MATCHED, SEVERITY_WARNING)                                                             \
    X(INVISIBLE_FAILURES, SEVERITY_WARNING)                                                        \
    X(UNDISCOVERED_EVENTS, SEVERITY_WARNING)                                                       \
    X(RULE_WITHOUT_TARGETS, SEVERITY_WARNING)                                                      \
    X(ARCHIVE_WITHOUT_BUS, SEVERITY_WARNING)                                                       \
    X(REVOKED_SUBSCRIBER, SEVERITY_WARNING)

enum finding_code {
#define X(code, severity) FINDING_##code,
    FINDINGS(X)
#undef X
    FINDING_CODES
};

/* A queue in which messages wait. */
struct backlog {
    struct slice arn;
    int64_t count;
};

struct doctor {
    struct call *call;
    struct survey survey;
    struct cluster_view cluster;
    struct diagnosis diagnosis;
    struct buffer findings[FINDING_CODES]; /* struct finding */
    struct buffer backlogs;                /* struct backlog */
    GHashTable *dead_letter_arns;

    /* What is being examined, and the texts about it. */
    struct finding subject;
    struct arena arena;
};

/* Notes a finding about the subject. It copies the texts. */
PRINTF(4)
void doctor_find(struct doctor *d, enum finding_code code, struct slice command, const char *format,
                 ...);

void doctor_examine_resource(struct doctor *d, const struct reading *r);
/* Once every resource has been examined, since only others say that a queue is for dead letters. */
void doctor_examine_backlogs(struct doctor *d);
void doctor_examine_node(struct doctor *d, const struct cluster_node *node);
void doctor_examine_versions(struct doctor *d);

/* For "%s": a count and its noun, such as "1 event" or "2 events". */
const char *doctor_count(struct doctor *d, int64_t count, const char *one, const char *several);
