#include "broker/formats/protobuf_json.h"
#include "broker/formats/protobuf_survey.h"

namespace proto {
namespace {

/* Enough for most events. */
constexpr size_t FIRST_BLOCK_BYTES = 8 * KiB;
constexpr size_t BLOCK_BYTES_MAX = 64 * KiB;

const Type *at_index(const std::vector<const Type *> &types, uint64_t index) {
    return index < types.size() ? types[index] : nullptr;
}

int take_message_type(const protobuf_schema &schema, registry_type registry, slice *in, decoder *d,
                      const Type **ret) {
    uint64_t first;
    if (decoder_take_varint(d, in, &first) < 0)
        return -EBADMSG;
    bool is_glue = registry == REGISTRY_GLUE;
    int64_t levels = is_glue ? 0 : unzigzag(first);
    const Type *type = is_glue      ? at_index(schema.by_name, first)
                       : levels < 0 ? nullptr
                                    : at_index(schema.outermost, 0);
    for (int64_t level = 0; type && level < levels; level++) {
        uint64_t index;
        if (decoder_take_varint(d, in, &index) < 0)
            return -EBADMSG;
        type = at_index(level == 0 ? schema.outermost : type->inner, unzigzag(index));
    }
    *ret = type;
    return type ? 0 : decoder_refuse(d, "its message index names no message of the schema");
}

int parse_and_show(const Type &type, slice in, decoder *d) {
    alignas(max_align_t) char first_block[FIRST_BLOCK_BYTES];
    pb::ArenaOptions options;
    options.initial_block = first_block;
    options.initial_block_size = sizeof first_block;
    options.max_block_size = BLOCK_BYTES_MAX;
    pb::Arena arena(options);
    pb::Message *message = type.prototype->New(&arena);
    pb::io::CodedInputStream stream(reinterpret_cast<const uint8_t *>(in.data),
                                    static_cast<int>(in.size));
    /* That is all that the survey lets through and the parser does not. */
    if (!message->MergePartialFromCodedStream(&stream))
        return decoder_refuse(d, "a tag or a length is padded to more than 5 bytes");
    return add_json(type, *message, d);
}

} // namespace
} // namespace proto

int protobuf_decode(const protobuf_schema *schema, registry_type registry, slice in, decoder *d) {
    const proto::Type *type;
    if (proto::take_message_type(*schema, registry, &in, d, &type) < 0)
        return -EBADMSG;
    return proto::survey(*type, in, d) ?: proto::parse_and_show(*type, in, d);
}
