/* Lists of `struct pair` in an arena: the headers, query and body values of an HTTP call. */
#pragma once

#include "broker/model/connection.h"

/* From a list of `struct connection_parameter`, with room for `spare` more. */
struct list pairs_of_parameters(const struct list *parameters, size_t spare, struct arena *arena);

/* The list must have room. */
void pairs_add(struct list *pairs, struct slice key, struct slice value);

typedef bool key_equality(struct slice a, struct slice b);

/* The first value for the key, or absent. */
struct slice pairs_find(const struct list *pairs, struct slice key, key_equality *equal);

/* All of `winners`, and then those of `others` whose keys are not among them. */
struct list pairs_merge(const struct list *winners, const struct list *others, key_equality *equal,
                        struct arena *arena);

/* As members of a JSON object, with commas between them and no braces. */
void pairs_add_json_members(struct buffer *out, const struct list *pairs);

/* As a form or a query has them, percent-encoded. */
void pairs_add_form(struct buffer *out, const struct list *pairs);
