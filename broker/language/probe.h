/* A probe is something that every value which passes a term has, in a form that can be looked up.
 * Texts are kept only as hashes, so a value may meet a probe and still fail the term. */
#pragma once

#include "broker/language/hash.h"
#include "broker/language/term.h"

enum probe_kind {
    /* These hash `length` bytes of a string, or of its folded case or its spelling as an address.
     */
    PROBE_PREFIX,
    PROBE_SUFFIX, /* Hashed backwards. */
    PROBE_FOLDED_PREFIX,
    PROBE_FOLDED_SUFFIX,
    PROBE_ADDRESS_PREFIX,
    PROBE_INFIX,
#define PROBE_KINDS_WITH_LENGTH (PROBE_INFIX + 1)

    PROBE_VALUE,
    PROBE_FOLDED,
    PROBE_RANGE,
    PROBE_ANY,
#define PROBE_KINDS (PROBE_ANY + 1)
};

/* Unused members are zero, so probes compare as bytes. */
struct probe {
    enum probe_kind kind;
    uint32_t length;
    uint64_t hash;
    struct range range;
};

/* At least 1. Only a wildcard has more. */
size_t term_probe_count(const struct term *term);
struct probe term_probe(const struct term *term, size_t index);

/* Lower for a probe that fewer values are likely to meet. */
unsigned probe_breadth(const struct probe *probe);

uint64_t probe_hash_value(const struct value *value);

/* The hash of a part of a string grows a byte at a time from 0, so one pass serves all lengths.
 * `base` is hash_seed(). */
static inline uint64_t probe_hash_step(uint64_t hash, uint64_t base, char byte) {
    return hash * base + (uint8_t)byte;
}
