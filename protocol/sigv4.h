/* AWS Signature Version 4, for both sides of a call. */
#pragma once

#include <openssl/hmac.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "protocol/fault.h"
#include "protocol/http.h"

#define SIGV4_ALGORITHM "AWS4-HMAC-SHA256"
#define SIGV4_TIME_CHARS 16 /* 20150830T123600Z */
#define SIGV4_DATE_CHARS 8
#define SHA256_HEX_CHARS 64

/* What a signature says about itself. */
struct sigv4_claim {
    struct slice access_key_id;
    struct slice scope;          /* 20150830/us-east-1/events/aws4_request */
    struct slice service;        /* The third part of the scope. */
    struct slice time;           /* As in X-Amz-Date. */
    struct slice signed_headers; /* Lower case, sorted, joined by semicolons. */
    struct slice signature;
    int64_t time_s;
    int64_t lifetime_s; /* Of a presigned request; otherwise 0. */
    bool presigned;
    bool literal_path;   /* The signer did not resolve `.`, `..` and `//`. */
    bool unsigned_token; /* X-Amz-Security-Token joined the query after signing. */
};

/* Working memory, and the last derived key. All zeros is ready for use, by one thread at a time.
 * After a computation it holds the stages of it. */
struct sigv4 {
    struct buffer canonical_request;
    struct buffer string_to_sign;
    char signature[SHA256_HEX_CHARS];
    struct buffer key_source;
    HMAC_CTX *key;
};

void sigv4_free(struct sigv4 *s);

void sigv4_hash_payload(struct slice payload, char ret[SHA256_HEX_CHARS]);

/* Computes `s->signature`. It uses the claim's scope, time, signed headers and flags. */
void sigv4_compute(struct sigv4 *s, const struct http_request *request,
                   const struct sigv4_claim *claim, struct slice secret,
                   const char payload_hash[SHA256_HEX_CHARS]);

struct sigv4_credentials {
    struct slice access_key_id;
    struct slice secret;
    struct slice region;
    struct slice service;
};

/* Writes the value for X-Amz-Date, with a terminator. */
void sigv4_format_time(int64_t time_s, char ret[SIGV4_TIME_CHARS + 1]);

/* Appends the value for Authorization. It signs all the request's headers, which must be in lower
 * case, sorted, and include `host` and `x-amz-date`. */
void sigv4_sign(struct sigv4 *s, const struct http_request *request,
                const struct sigv4_credentials *credentials, struct buffer *out);

/* Reads the claim from the Authorization header or the query. It borrows from both arguments.
 * Fails with FAULT_MISSING_AUTHENTICATION or FAULT_INVALID_SIGNATURE. */
MUST_USE int sigv4_parse(const struct http_request *request, struct arena *arena,
                         struct sigv4_claim *ret, struct error *error);

/* Checks the claim's time against `now_s`, and its signature against the request and its body.
 * Fails with FAULT_INVALID_SIGNATURE. */
MUST_USE int sigv4_verify(struct sigv4 *s, const struct http_request *request,
                          const struct sigv4_claim *claim, struct slice secret, int64_t now_s,
                          struct error *error);

/* Takes the next `name=value` off `query`, percent-decoded. False at the end. */
bool sigv4_take_parameter(struct slice *query, struct arena *arena, struct http_header *ret);
