/* A discovered schema's name and text, as AWS lays them out. Results are in the arena. */
#pragma once

#include "broker/event/event_label.h"
#include "broker/schemas/form.h"

/* source@TypeInPascalCase, in the characters that a schema's name can have. */
struct slice document_name(struct event_label label, struct arena *arena);

/* OpenAPI 3. Its AWSEvent is an envelope whose detail has the form, or else has the form itself. */
struct slice document_write(const struct form *form, struct event_label label, bool is_enveloped,
                            struct arena *arena);

/* Gives an empty inference the form that document_write() was given, unless that was with the other
 * `is_enveloped`. */
MUST_USE bool document_read_form(struct slice openapi, bool is_enveloped, struct inference *ret);

/* The text in JSON Schema Draft 4. `openapi` must come from document_write(). */
struct slice document_to_draft4(struct slice openapi, struct arena *arena);
