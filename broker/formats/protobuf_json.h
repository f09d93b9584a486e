/* Shows a parsed message in the JSON form of docs/formats.md. libprotobuf's own printer has another
 * form, with 64-bit integers in quotes. */
#pragma once

#include "broker/formats/protobuf_types.h"

namespace proto {

/* -EBADMSG: a string or a time is not valid, a required field is missing, or a bound is passed. */
MUST_USE int add_json(const Type &type, const pb::Message &message, decoder *d);

} // namespace proto
