/* Every message of the queues, and what clients have been told about it. As in the ledger, two
 * sightings that disagree fail the run at once. */
#pragma once

#include "broker/model/queue.h"
#include "tests/sim/world/ledger.h"

#define RECEIVE_COUNT_MAX 2

enum queue_role {
    QUEUE_PLAIN,
    QUEUE_ORDERED,
    QUEUE_DEAD,    /* The plain queue's dead letters. */
    QUEUE_MOVED,   /* Where move tasks take those. */
    QUEUE_LETTERS, /* The picky subscriber's dead letters. */
    QUEUE_EVENTS,  /* A subscriber's target. */
    QUEUE_PASSING, /* It is purged, deleted and made again. */
    QUEUE_COUNT,
};

struct queue_names {
    const char *name;
    struct slice url;
    struct slice arn;
};

extern const struct queue_names queues[QUEUE_COUNT];

enum temper {
    TEMPER_ORDINARY,
    TEMPER_POISON,    /* No consumer deletes it. */
    TEMPER_STRAGGLER, /* Its consumer holds it for long, perhaps beyond the run. */
};

struct sent_message {
    size_t number;
    enum queue_role queue; /* Where it was sent. */
    enum temper temper;
    int group;
    size_t padding_bytes;
    const struct sent_message *previous; /* In its group, and known to be stored before it. */
    char *id;                            /* NULL until it is acknowledged or seen. */
    char *moved_id;
    uint64_t receive_count;  /* The highest that a consumer saw. */
    int64_t hidden_until_us; /* By its delay, or by the lease of that receive. */
    int64_t deleted_us;      /* When a delete was first acknowledged, or NEVER_US. */
    bool is_refused;         /* It must never be stored. */
    bool may_be_deleted;     /* A delete has been sent. */
    bool may_outlive_delete; /* That came so late that it may have been a dead letter by then. */
    uint64_t last_reply;     /* The number of the last reply that held it. */
};

/* struct sent_message *, by number. */
extern GPtrArray *messages;

void messages_init(void);

struct sent_message *message_add(enum queue_role queue, int group, size_t padding_bytes);
struct slice message_body(const struct sent_message *m, struct arena *arena);

/* The message that carries an event of the main bus to the events queue. */
struct sent_message *message_of_event(uint64_t offset);

/* It was acknowledged or seen in that queue, with that id. */
void message_place(struct sent_message *m, enum queue_role queue, struct slice id);
void message_refuse(struct sent_message *m);

/* Identifies and places a message from the reply to a call that was made at `asked_us`. */
struct sent_message *message_observe(enum queue_role queue, const struct received_message *seen,
                                     int64_t asked_us);

/* The same for all that a receive has just returned, and checks their leases and their order. */
void messages_observe_receive(enum queue_role queue, const struct list *received, int64_t asked_us,
                              int64_t visibility_s, struct sent_message **ret);

/* Empty if the map has no such key. */
struct slice attribute_text(const struct list *pairs, const char *name);
uint64_t attribute_number(const struct list *pairs, const char *name);
