/* Signed calls over a link: RPCv2 CBOR, or JSON for SQS and the classic API. libcurl would cost
 * as much as the broker does. */
#pragma once

#include "bench/link.h"
#include "broker/model/common.h"
#include "protocol/sigv4.h"

/* Zero it, and set the credentials. */
struct api_client {
    struct sigv4_credentials credentials;
    struct sigv4 signer;
    struct buffer route; /* What names the operation: the path, or in JSON a header. */
    struct buffer host;
    struct link *link;
    int64_t time_s;
    char time[SIGV4_TIME_CHARS + 1];
};

void api_client_free(struct api_client *c);

/* Signs a request, and ends the link's output with it. The body must last until the flush. */
void api_client_write(struct api_client *c, struct link *link, const struct operation *operation,
                      struct slice body);

/* Takes a reply off the link, and borrows its body from there. False if none is whole yet.
 * An error reply fails the run, except that with `ret_unavailable` a 503 only sets that. */
bool api_client_take_reply(struct link *link, struct slice *ret, bool *ret_unavailable);

/* Makes one call. The zeroed `ret` is filled in from `arena`. */
void api_client_call(struct api_client *c, const struct address *address,
                     const struct operation *operation, const void *input, struct arena *arena,
                     void *ret);

/* Calls in between share a connection. Others have their own, since a server may close an idle
 * one, which would fail the run. */
void api_client_connect(struct api_client *c, const struct address *address);
void api_client_disconnect(struct api_client *c);

/* As shape_from_cbor(), but a fault fails the run. */
void api_client_decode(const struct shape *shape, struct slice body, struct arena *arena,
                       void *ret);
