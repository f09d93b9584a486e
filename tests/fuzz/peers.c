/* The targets for what other nodes send. */
#include <xxhash.h>

#include "base/text.h"
#include "broker/cluster/questions.h"
#include "broker/commit/committer_parts.h"
#include "broker/event/event.h"
#include "broker/state/command_check.h"
#include "replication/dialogue.h"
#include "replication/link.h"
#include "replication/replica_parts.h"
#include "storage/format.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/stand_ins.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/values.h"

/* == peer ==
 * Messages from other members to a real replica, node 1 of 3, which takes a turn after each.
 *
 *   | kind, or 0 to let time pass | sender | body |
 *
 * A body is brief: a byte for each number and count, in the order of the shape. If the kind has its
 * top bit set, the body is a size and that much msgpack instead. */

#define STEPS_MAX 40
#define TIMEOUT_MS 100
#define IS_PACKED 0x80

static void take_value(struct input *in, const struct shape *shape, void *ret) {
    if (shape->kind == SHAPE_STRUCTURE) {
        *(bool *)ret = true;
        for (const struct field *f = shape->fields; f->shape; f++)
            take_value(in, f->shape, (char *)ret + f->offset);
        return;
    }
    uint8_t byte = input_take_byte(in);
    if (shape->kind == SHAPE_LIST) {
        struct list *list = ret;
        *list = LIST(arena_alloc(&in->arena, byte % 4 * shape_item_size(shape)), byte % 4);
        for (size_t i = 0; i < list->count; i++)
            take_value(in, shape->element, shape_item(shape, list, i).value);
    } else if (shape->kind != SHAPE_COUNTER) {
        *(struct slice *)ret = input_take(in, byte);
    } else { /* Small, or near an end of a signed or unsigned range. */
        *(uint64_t *)ret = byte < 0xf0 ? byte % 8 : ((uint64_t)byte << 62) + (byte >> 2) % 4 - 2;
    }
}

static struct slice take_body(struct input *in, uint8_t kind) {
    if (kind & IS_PACKED)
        return input_take(in, input_take_byte(in));
    const struct shape *shape = kind == MESSAGE_STATUS          ? &shape_status_message
                                : kind == MESSAGE_APPEND        ? &shape_append_message
                                : kind == MESSAGE_APPEND_RESULT ? &shape_append_result_message
                                                                : &shape_term_message;
    void *message = arena_alloc(&in->arena, shape->size);
    take_value(in, shape, message);
    AUTO_BUFFER packed = {0};
    shape_to_msgpack(shape, message, &packed);
    return input_copy(in, buffer_slice(&packed));
}

/* Raft trusts a leader to be the only one of its term, and to have all that was committed. A node
 * that sees otherwise stops on purpose. */
static bool breaks_raft(const struct replica *r, struct slice body, struct arena *arena) {
    struct append_message m = {0};
    if (shape_from_msgpack(&shape_append_message, body, arena, &m) < 0)
        return false;
    const struct history *h = r->history;
    const struct sent_entry *entries = m.entries.items;
    for (size_t i = 0; i <= m.entries.count; i++) {
        uint64_t index = m.previous_index + i;
        if (index >= h->base_index && index <= MAX(r->commit_index, h->applied_index) &&
            history_term_of(h, index) != (i > 0 ? entries[i - 1].term : m.previous_term))
            return true;
    }
    return replica_is_leader(r) && m.term == h->ballot.term;
}

static void apply(void *context, struct slice command) {
    input_copy(context, command);
}

static struct history *history_of_three(struct journal *journal) {
    AUTO_BUFFER packed = {0};
    roster_pack_alone(1, 1, &packed);
    for (uint64_t id = 2; id <= 3; id++) {
        struct roster *roster = roster_unpack(buffer_slice(&packed), 0);
        packed.size = 0;
        roster_pack_with(roster, &(struct member){true, id, SLICE(""), true}, &packed);
        roster_unref(roster);
    }
    journal->tail = (struct journal_mark){.index = 1, .ballot.term = 1};
    g_autoptr(GArray) none = g_array_new(false, false, sizeof(struct recovered_entry));
    return history_new(journal,
                       &(struct history_point){1, 1, journal->tail, 1, buffer_slice(&packed)},
                       &(struct journal_recovery){.entries = none}, "", 0);
}

static void take_step(struct replica *r, struct input *in) {
    uint8_t first = input_take_byte(in);
    uint64_t sender = 2 + input_take_byte(in) % 3;
    enum message_kind kind = first % 16;
    uint64_t term = r->history->ballot.term, applied_index = r->history->applied_index;
    if (kind == 0) {
        stand_in_ms += TIMEOUT_MS;
    } else {
        struct slice body = take_body(in, kind | (first & IS_PACKED));
        if (kind != MESSAGE_APPEND || !breaks_raft(r, body, &in->arena))
            replica_on_message(r, sender, kind, body);
    }
    replica_turn(r);
    g_assert_true(r->history->ballot.term >= term && r->history->applied_index >= applied_index);
}

static void run_peer(struct input *in) {
    stand_in_ms = HOUR_MS;
    g_random_set_seed(1);
    AUTO_JOURNAL journal = stand_in_journal(MiB);
    struct replica_options options = {
        history_of_three(&journal),
        mesh_new(&(struct mesh_options){.self = &(struct membership){.node_id = 1}}),
        .node_id = 1,
        .election_timeout_ms = TIMEOUT_MS,
        .patience_ms = SECOND_MS,
        .memory_bytes = MiB,
        .report = &(struct node_report){.has_disk_room = true},
        .apply = apply,
        .context = in,
    };
    struct replica *r;
    struct error error;
    g_assert_cmpint(replica_start(&options, &r, &error), ==, 0);
    for (int steps = 0; in->rest.size > 0 && steps < STEPS_MAX; steps++)
        take_step(r, in);
    replica_free(r);
    mesh_free(options.mesh);
    history_free(options.history);
}

const struct fuzz_target fuzz_peer = {.run = run_peer};

/* == link ==
 * What comes to the peer port. The first byte chooses:
 *   r  The rest is sent as it is, by a stranger.
 *   m  A member shakes hands, and then sends | kind | size | header byte to spoil | body | again
 * and again, sealed. t  The rest is a join token's content, and gets its checksum. */

static const struct membership acceptor = {1, "cluster-identity", "secret"};

struct talk {
    struct link *link; /* NULL once it is lost. */
    bool is_open;
    struct buffer heard;
};

static void on_open(void *context, struct link *link) {
    ((struct talk *)context)->is_open = true;
}

static void on_message(void *context, struct link *link, enum message_kind kind,
                       struct slice body) {
    buffer_add(&((struct talk *)context)->heard, body);
}

static void on_lost(void *context, struct link *link, const struct error *cause) {
    ((struct talk *)context)->link = NULL;
}

static void say(struct talk *t, struct slice bytes) {
    while (t->link && bytes.size > 0)
        slice_take(&bytes, stand_in_receive(slice_make(bytes.data, bytes.size * 2 / 3 + 1)));
}

/* A spot outside the header spoils nothing. */
static void say_sealed(struct talk *t, struct handshake *h, uint32_t kind, size_t spot,
                       struct slice body) {
    AUTO_BUFFER frame = {0};
    struct frame_header header = {.size = body.size + FRAME_TAG_BYTES,
                                  .version = format_in_force(),
                                  .raft_group = RAFT_GROUP_ID,
                                  .kind = kind};
    buffer_add(&frame, slice_make(&header, sizeof header));
    buffer_add(&frame, body);
    buffer_extend(&frame, FRAME_TAG_BYTES);
    handshake_seal(h, frame.data);
    if (spot < sizeof header)
        frame.data[spot] ^= 0x10;
    say(t, buffer_slice(&frame));
}

/* Everything before the first spoilt frame is heard, and that one ends the link at once. */
static void talk_as_member(struct talk *t, struct input *in) {
    struct handshake h = {.self = acceptor, .hello.purpose = PURPOSE_MEMBER};
    h.self.node_id++;
    handshake_begin(&h);
    say(t, slice_make(&h.hello, sizeof h.hello));
    struct answer answer;
    struct error error;
    g_assert_cmpuint(stand_in_sent.size, >=, sizeof answer);
    memcpy(&answer, stand_in_sent.data, sizeof answer);
    g_assert_cmpint(handshake_finish(&h, &answer, &error), ==, 0);
    say_sealed(t, &h, MESSAGE_PROOF, SIZE_MAX, SLICE(""));
    g_assert_true(t->is_open);

    AUTO_BUFFER expected = {0};
    bool is_spoilt = false;
    for (int frames = 0; in->rest.size > 0 && frames < 4; frames++) {
        uint8_t kind = input_take_byte(in), size = input_take_byte(in), spot = input_take_byte(in);
        struct slice body = input_take(in, size);
        say_sealed(t, &h, kind, spot, body);
        is_spoilt |= spot < sizeof(struct frame_header);
        g_assert_cmpint(!t->link, ==, is_spoilt);
        buffer_add(&expected, is_spoilt ? SLICE("") : body);
    }
    g_assert_true(slice_equal(buffer_slice(&t->heard), buffer_slice(&expected)));
}

static void parse_token(struct input *in) {
    AUTO_BUFFER packed = {0};
    AUTO_BUFFER text = {0};
    buffer_add(&packed, in->rest);
    buffer_add(&packed, slice_make(&(uint32_t){XXH32(in->rest.data, in->rest.size, 0)}, 4));
    buffer_add(&text, SLICE("trestle_"));
    text_add_base64(&text, buffer_slice(&packed));
    buffer_string(&text);
    g_strdelimit(g_strdelimit(g_strdelimit(text.data, "+", '-'), "/", '_'), "=", ' ');
    struct token token;
    struct error error;
    if (!is_refusal(token_parse(text.data, &in->arena, &token, &error), &error))
        g_assert_cmpuint(token.addresses.count, >, 0);
}

static void run_link(struct input *in) {
    uint8_t role = input_take_byte(in);
    if (role == 't') {
        parse_token(in);
        return;
    }
    struct talk t = {0};
    t.link = link_accept(uv_default_loop(), -1, &acceptor,
                         &(struct link_owner){on_open, on_message, on_lost, &t, INT64_MAX});
    if (role == 'm')
        talk_as_member(&t, in);
    else
        say(&t, in->rest);
    g_assert_cmpint(t.is_open, ==, role == 'm');
    g_clear_pointer(&t.link, link_close);
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
    buffer_free(&stand_in_sent);
    buffer_free(&t.heard);
}

const struct fuzz_target fuzz_link = {.run = run_link};

/* == command ==
 * A command that a follower proposes: a byte with its kind, and what follows its header, which is
 * sealed here. If the leader would take it, the steps that read it on the way to apply must hold.
 * The same bytes are tried as each of the other messages that nodes send. */

#define COMMAND_KINDS 64

static const struct seal_key vault_key = {VAULT_KEY_ID, {1}};

/* A first byte from COMMAND_KINDS on stands for one of these. */
static const struct shape *const messages[] = {
    &shape_proposal_message, &shape_failure_message, &shape_join_question,
    &shape_join_reply,       &shape_fetch_question,  &shape_fetch_reply,
};

static const struct shape *shape_of(size_t kind) {
    return kind < COMMAND_KINDS ? command_shape(kind)
                                : messages[(kind - COMMAND_KINDS) % G_N_ELEMENTS(messages)];
}

/* NULL if it is not of that shape. */
static void *decode(const struct shape *shape, struct slice packed, struct input *in) {
    void *value = arena_alloc(&in->arena, shape->size);
    if (shape_from_msgpack(shape, input_copy(in, packed), &in->arena, value) < 0)
        return NULL;
    AUTO_BUFFER bytes = {0};
    void *again = arena_alloc(&in->arena, shape->size);
    shape_to_msgpack(shape, value, &bytes);
    g_assert_cmpint(shape_from_msgpack(shape, buffer_slice(&bytes), &in->arena, again), ==, 0);
    assert_same(shape, again, value);
    return value;
}

static void read_body(uint64_t kind, struct slice packed, struct input *in) {
    g_assert_nonnull(command_shape(kind));
    const struct audited_command *body = decode(command_shape(kind), packed, in);
    g_assert_nonnull(body);
    if (kind == COMMAND_AUDITED && body->kind)
        read_body(body->kind, body->body, in);
    struct resource *resource = kind == COMMAND_CREATE ? resource_unpack(packed) : NULL;
    g_clear_pointer(&resource, resource_unref);
}

static void read_command(struct slice rest, struct input *in) {
    const struct command_header *header = (const void *)slice_take(&rest, sizeof *header).data;
    if (command_publishes(header)) {
        struct publish_parts parts = publish_parts_take(&rest);
        input_copy(in, slice_make(parts.items, parts.header->item_count * sizeof *parts.items));
        input_copy(in, parts.sealed);
        if (header->kind != COMMAND_CARRY)
            input_copy(in, publisher_account(parts.publisher));
    }
    AUTO_BUFFER room = {0};
    if (header->kind != COMMAND_PUBLISH && header->kind != COMMAND_BARRIER)
        read_body(header->kind, command_open(header->kind, rest, &vault_key, &room), in);
}

static void run_command(struct input *in) {
    uint8_t kind = input_take_byte(in);
    if (kind >= COMMAND_KINDS) {
        decode(shape_of(kind), in->rest, in);
        return;
    }
    AUTO_BUFFER command = {0};
    command_write(&command, kind, NULL);
    buffer_add(&command, in->rest);
    command_seal(&command, &vault_key);
    g_autoptr(GBytes) aligned = g_bytes_new(command.data, command.size);
    if (command_is_readable(slice_from_bytes(aligned), &vault_key))
        read_command(slice_from_bytes(aligned), in);
}

static void invent_command(struct buffer *out) {
    size_t kind;
    do
        kind = random_below(COMMAND_KINDS + G_N_ELEMENTS(messages));
    while (!shape_of(kind));
    buffer_add_byte(out, (char)kind);
    if (command_publishes(&(struct command_header){.kind = kind})) {
        buffer_add(out, slice_make(&(struct publish_header){.publisher_bytes = 1},
                                   sizeof(struct publish_header)));
        buffer_add_byte(out, 0);
    }
    AUTO_ARENA arena = {0};
    shape_to_msgpack(shape_of(kind), random_value(shape_of(kind), random_below(50), &arena), out);
}

const struct fuzz_target fuzz_command = {run_command, invent_command};
