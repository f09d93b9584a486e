/* Finds the type that each field names, with libprotobuf's DescriptorPool. */
#pragma once

#include <deque>
#include <google/protobuf/descriptor.pb.h>
#include <map>
#include <unordered_map>

namespace proto {

namespace pb = google::protobuf;

/* To a DescriptorProto or an EnumDescriptorProto. */
using Links = std::unordered_map<const pb::FieldDescriptorProto *, const pb::Message *>;

/* From the path that a file is imported by, to its index. */
using Places = std::map<std::string, size_t>;

/* Each file sees those before it that it imports, or failing that, all before it. Throws
 * std::runtime_error if a type is missing, or a name or a number is taken or not allowed. */
Links link(const std::deque<pb::FileDescriptorProto> &files, const Places &places);

/* As the pool's BuildFile(), but it throws the first error, and logs none. */
const pb::FileDescriptor *build(pb::DescriptorPool *pool, const pb::FileDescriptorProto &file);

} // namespace proto
