/* Looks over a message with libprotobuf's wire readers, before the library parses it.
 *
 * The parser fails without a cause, drops the bits of a number past the 64th, and cannot be told
 * to stop: two bytes cost it a whole instance of a message, or a heap block for an unknown field.
 */
#pragma once

#include "broker/formats/protobuf_types.h"

namespace proto {

/* Refuses what does not fit the type, and counts the time and memory of parsing it as work. */
MUST_USE int survey(const Type &type, slice in, decoder *d);

} // namespace proto
