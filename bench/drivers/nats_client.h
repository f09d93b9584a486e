/* The NATS protocol, and calls to the JetStream API. Faults fail the run. */
#pragma once

#include <yyjson.h>

#include "bench/link.h"
#include "bench/server.h"

/* It borrows from the link. */
struct nats_message {
    struct slice reply_to;
    struct slice headers;
    struct slice payload;
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(yyjson_doc, yyjson_doc_free)

/* Messages to the subject "in.<the link's serial>" will arrive on the link. So a late reply to a
 * link that was given up reaches no other. */
struct link *nats_connect(const struct address *address);

/* Takes the next message, and answers any PING before it. False if more must arrive first. */
bool nats_take_message(struct link *link, struct nats_message *ret);

/* For a reply to a publish or a call. */
bool nats_is_error(const struct nats_message *reply);

/* Appends a request for that many messages from a consumer of the stream "ev". */
void nats_add_pull(struct link *link, const char *consumer, uint32_t count);

/* Makes one try at a call of "$JS.API.<api>" at `node`. If that fails or is not answered soon, it
 * returns NULL and puts the cause in `ret_cause`, if that is given. The caller frees the reply. */
yyjson_doc *nats_try_call(const struct server *node, const char *api, const char *body,
                          struct buffer *ret_cause);

/* Tries until it succeeds, since a cluster refuses or drops calls while it elects. */
yyjson_doc *nats_call(const struct server *node, const char *api, const char *body);
