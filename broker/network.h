/* What the settings say of clients and targets, with the files that they name. It lasts as long as
 * the process. */
#pragma once

#include "broker/api/front.h"
#include "broker/api/scrape_token.h"
#include "broker/broker.h"
#include "broker/targets/allow_list.h"
#include "broker/targets/endpoints.h"
#include "protocol/tls_identity.h"

struct network {
    struct front front;
    struct tls_identity *tls; /* NULL for plain HTTP. */
    struct allow_list allowed_targets;
    struct endpoints *endpoints;
    struct scrape_token *scrape_token; /* NULL while metrics are off. */
};

/* Close it even after a failure. */
MUST_USE int network_open(struct network *n, const struct broker_options *options,
                          struct error *error);
void network_close(struct network *n);

/* Reads the files again. One that is bad is logged, and stays as it was. */
void network_reload(const struct network *n);
