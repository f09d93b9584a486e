/* A compiled Protobuf schema: messages for libprotobuf to parse into, and how each is shown.
 *
 * To the library an enum is an int32, a string is bytes and a map is a list of entries. Otherwise
 * it would set aside a proto2 enum's unnamed numbers, log bad UTF-8, and shuffle a map. */
#pragma once

#include <algorithm>
#include <deque>
#include <glib.h>
#include <google/protobuf/dynamic_message.h>

extern "C" {
#include "base/limits.h"
#include "broker/formats/protobuf.h"
}

namespace proto {

namespace pb = google::protobuf;

enum class Form {
    OBJECT,
    ENUM,
    MAP_ENTRY, /* Its fields are the key and the value. */
    BARE,      /* As its only field. */
    VALUE,     /* As whichever field is set. */
    NULL_VALUE,
    TIMESTAMP,
    DURATION,
};

enum class Presence {
    IMPLICIT, /* Its zero is not sent. */
    OPTIONAL,
    REQUIRED,
    REPEATED,
};

struct Type;

struct Field {
    int number;
    std::string name;
    Presence presence;
    bool is_text;
    const Type *type; /* Of a message, group or enum. */
    const pb::FieldDescriptor *descriptor;
};

struct EnumValue {
    int number;
    std::string name;
};

/* A message or an enum. Messages can form cycles. */
struct Type {
    Form form;
    std::vector<EnumValue> values;   /* By number. */
    std::vector<Field> fields;       /* By number. */
    std::vector<const Type *> inner; /* The messages that the text spells out inside it. */
    const pb::Message *prototype;
    size_t instance_bytes;
    size_t json_bytes_min;

    bool is_enum() const {
        return form == Form::ENUM || form == Form::NULL_VALUE;
    }
};

/* The first field or value with that number, or NULL. */
template <typename Member> const Member *find(const std::vector<Member> &members, int number) {
    auto at = std::partition_point(members.begin(), members.end(),
                                   [number](const Member &m) { return m.number < number; });
    return at != members.end() && at->number == number ? &*at : nullptr;
}

inline slice slice_of(const std::string &text) {
    return slice_make(text.data(), text.size());
}

} // namespace proto

struct protobuf_schema {
    google::protobuf::DescriptorPool pool;
    google::protobuf::DynamicMessageFactory factory;
    std::deque<proto::Type> types;
    /* The messages that a frame can name. */
    std::vector<const proto::Type *> outermost;
    std::vector<const proto::Type *> by_name;
};
