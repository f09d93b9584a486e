/* Reads .proto text, in proto2 or proto3, with libprotobuf's parser. */
#pragma once

#include <google/protobuf/descriptor.pb.h>
#include <string_view>

namespace proto {

namespace pb = google::protobuf;

/* Throws std::runtime_error if the text is not valid, or would cost too much to parse. */
void parse_text(std::string_view text, pb::FileDescriptorProto *ret);

} // namespace proto
