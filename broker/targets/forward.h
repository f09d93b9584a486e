/* A target that is another bus of this broker. The events and the subscriber's progress past them
 * are one command, so each is forwarded exactly once. */
#pragma once

#include "base/limits.h"
#include "broker/state/publish_writer.h"
#include "broker/targets/target.h"

/* A publish's limit, with room for what wraps an event. The progress needs the rest. */
#define FORWARD_BYTES_MAX (PUBLISH_BYTES_MAX + 256 * KiB)

/* Whether the ARN and resolved EventBusV2Parameters make a publish. Fails with FAULT_INVALID_INPUT.
 */
MUST_USE int forward_check_parameters(const struct invoke_configuration *invoke,
                                      struct error *error);

/* For `check`: the target is not the bus that is read, and no Transformer is set. */
MUST_USE int forward_check_other_bus(const struct target_check *c, struct error *error);
MUST_USE int forward_check_raw(const struct target_check *c, struct error *error);

/* What the target bus's policy can ask about an event. With a `source` the action is PutEvents, and
 * otherwise PutRawEvents. */
typedef void fact_teller(const struct shipment *s, const struct consignment *item,
                         struct event_facts *ret);

/* A new reference to the target bus, if it allows every event; with no `tell` that
 * is not asked. Otherwise NULL, and the reason. */
struct resource *forward_find_bus(const struct shipment *s, fact_teller *tell,
                                  struct call_result *ret_failure);

/* It lasts until the loop's scratch buffer is next used. */
struct event_origin forward_origin(struct shipment *s, const struct event *event);

/* For `write`: gives the reason why an event can never go, and returns false. */
bool forward_give_up(struct call_result *ret, const char *code, const char *cause,
                     const char *words);

/* Starts the command of a forward or a queue target. */
struct publish_writer forward_begin(struct shipment *s, const struct resource *target,
                                    struct buffer *command, bool deduplicates_content);

/* Whether the bus's contract takes every event that has been added. If not, it gives the reason,
 * unless the shipment now awaits its screening. */
bool forward_screen(struct shipment *s, struct publish_writer *writer, struct resource *bus,
                    struct call_result *ret_failure);

/* Seals the command for the target, or gives the reason why it cannot. */
bool forward_end(struct publish_writer *writer, const struct resource *target,
                 struct call_result *ret_failure);

/* What the command's outcome means for the events. */
struct call_result forward_result(const struct error *outcome);
