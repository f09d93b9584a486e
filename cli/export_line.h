/* One event of an export. It is the event's WITH_METADATA JSON on one line, with these changes:
 *
 *   {"Version":1,"Data":...,"DataText":"...","Metadata":{...},"SystemMetadata":{...}}
 *
 * DataText holds the payload's bytes if a line cannot, as when it has line breaks; Data is then the
 * same without white space. An EventGroupId is there only if the publisher gave one. */
#pragma once

#include "cli/outgoing_event.h"

#define EXPORT_VERSION 1

/* Appends the line, without its end. False if `event` is not a JSON object. */
MUST_USE bool export_line_write(struct slice event, struct buffer *out);

struct export_destination {
    bool is_classic;
    bool deduplicates; /* By the id that the event had on the bus that it came from. */
};

/* Makes the entry that publishes the event of a line, which must be valid JSON. It borrows from
 * the line and the arena. -ECANCELED: the line is of a later version. */
MUST_USE int export_line_read(struct slice line, struct export_destination to, struct arena *arena,
                              struct outgoing_event *ret, struct error *error);
