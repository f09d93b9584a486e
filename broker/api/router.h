/* The way in: every HTTP request is authenticated and routed here. */
#pragma once

#include "broker/api/call.h"

void api_loop_init(struct api_loop *on, struct api *api, struct loop *loop, struct event_ids *ids);
void api_loop_free(struct api_loop *on);

/* The callbacks of an HTTP server whose context is a `struct api_loop`. */
void api_on_request(void *context, struct http_connection *connection,
                    const struct http_request *request);
void api_on_refusal(void *context, struct http_connection *connection,
                    const struct http_request *head, const struct error *error);
