/* How two nodes agree on keys, and how they seal their messages. There is no I/O here.
 *
 * The dialler sends a hello and gets an answer, both in the clear and each with a fresh X25519 key.
 * The two directions' keys are a BLAKE2b hash of the exchanged secret and both greetings, keyed
 * with the cluster's secret or a token's. Each side then proves its keys by its first frame.
 *
 *   | struct frame_header | message, sealed with ChaCha20-Poly1305 | tag |
 *
 * Nonces count the frames, so none can be dropped, repeated or moved. The header has a check of its
 * own, or a changed size would keep the receiver waiting for the rest of a frame that never ends.
 *
 * Greetings and frames state their sender's format in force. Any known one is taken, since a member
 * learns of a newer one only over its links. The greetings' layouts must never change. */
#pragma once

#include <sodium.h>

#include "replication/token.h"

#define LINK_MAGIC "TRPL"

enum link_purpose {
    PURPOSE_MEMBER = 1, /* The lasting link between two members. */
    PURPOSE_FETCH = 2,  /* A member asks for blocks or a snapshot. */
    PURPOSE_JOIN = 3,   /* The holder of a token asks to be let in. */
};

struct hello {
    char magic[4];
    uint32_t version;
    uint32_t raft_group;
    uint32_t purpose;
    uint8_t cluster_id[CLUSTER_ID_BYTES];
    uint64_t from;
    uint64_t to; /* 0: any member. */
    struct ticket ticket;
    uint8_t public_key[crypto_scalarmult_BYTES];
};

/* A refusal proves nothing, and serves only to explain. */
struct answer {
    char magic[4];
    uint32_t version;
    uint32_t refusal;
    uint8_t public_key[crypto_scalarmult_BYTES];
};

struct frame_header {
    uint32_t size; /* Of what follows. */
    uint32_t version;
    uint32_t raft_group;
    uint32_t kind;
    uint8_t check[crypto_shorthash_BYTES]; /* SipHash of the header, with the frame's count here. */
};
#define FRAME_TAG_BYTES 16
#define FRAME_NONCE_BYTES 12

struct link_direction {
    uint8_t key[32];
    uint8_t header_key[crypto_shorthash_KEYBYTES];
    uint64_t count;
};

struct handshake {
    struct membership self;
    struct hello hello;
    uint8_t private_key[crypto_scalarmult_SCALARBYTES];
    struct link_direction out, in;
};

/* The dialler sets `self`, and its hello's purpose, `to` and ticket. This fills in the rest. */
void handshake_begin(struct handshake *h);

/* The acceptor sets `self` and the hello that came. The answer is to be sent even after a failure.
 */
MUST_USE int handshake_answer(struct handshake *h, struct answer *ret, struct error *error);

/* For the dialler. -EKEYEXPIRED: the token has expired. -EKEYREJECTED: it is another cluster.
 * -ENOTSUP: one of the two cannot read the other's format. */
MUST_USE int handshake_finish(struct handshake *h, const struct answer *answer,
                              struct error *error);

/* Whether the other side sealed the next frame with this header. */
MUST_USE bool handshake_expects(const struct handshake *h, const struct frame_header *header);

/* In place. `frame` starts with its header, and is garbage if it does not open. */
void handshake_seal(struct handshake *h, char *frame);
MUST_USE bool handshake_open(struct handshake *h, char *frame);
