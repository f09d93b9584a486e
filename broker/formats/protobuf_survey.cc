#include "broker/formats/protobuf_survey.h"

#include <cinttypes>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

namespace proto {
namespace {

using Wire = pb::internal::WireFormatLite;

constexpr int VARINT_BYTES_MAX = 10;
constexpr size_t TAG_WORK = 4;
constexpr size_t STRING_WORK = 8;
/* So the bound on work is one on memory too. */
constexpr size_t INSTANCE_BYTES_PER_WORK = 4;

Wire::WireType wire_type_of(const Field &field) {
    return Wire::WireTypeForFieldType(static_cast<Wire::FieldType>(field.descriptor->type()));
}

class Survey {
  public:
    Survey(slice bytes, decoder *decoder)
        : start(reinterpret_cast<const uint8_t *>(bytes.data)),
          in(start, static_cast<int>(bytes.size)), d(decoder) {}

    /* Up to the limit, or for a group, to its `end_tag`. */
    int pass_message(const Type &type, uint32_t end_tag) {
        d->work += std::max(type.instance_bytes / INSTANCE_BYTES_PER_WORK, type.fields.size());
        size_t base = counts.size();
        int r = decoder_descend(d) ?: check_bounds();
        if (r == 0)
            counts.resize(base + type.fields.size());
        while (r == 0 && (end_tag || in.BytesUntilLimit() > 0)) {
            uint32_t tag = 0;
            r = read_tag(&tag);
            if (r < 0 || tag == end_tag)
                break;
            r = pass_field(type, tag, base);
        }
        counts.resize(base);
        d->depth--;
        return r;
    }

  private:
    int check_bounds() {
        return decoder_check_room(d, json_bytes_min);
    }

    int read_varint(uint64_t *ret) {
        int at = in.CurrentPosition();
        bool has_room = in.BytesUntilLimit() >= VARINT_BYTES_MAX;
        bool is_read = in.ReadVarint64(ret);
        if (!is_read && !has_room)
            return decoder_refuse(d, "the data ends too soon");
        int last = at + VARINT_BYTES_MAX - 1;
        if (!is_read || (in.CurrentPosition() > last && start[last] > 1))
            return decoder_refuse(d, "a number has more than 64 bits");
        return 0;
    }

    int read_tag(uint32_t *ret) {
        uint64_t tag = 0;
        d->work += TAG_WORK;
        int r = check_bounds() ?: read_varint(&tag);
        if (r == 0 && (tag >> Wire::kTagTypeBits == 0 || tag > UINT32_MAX))
            return decoder_refuse(d, "%" PRIu64 " is not a valid field number",
                                  tag >> Wire::kTagTypeBits);
        *ret = tag;
        return r;
    }

    int check_left(uint64_t size) {
        if (size > static_cast<uint64_t>(in.BytesUntilLimit()))
            return decoder_refuse(d, "the data ends too soon, with %d of %" PRIu64 " bytes",
                                  in.BytesUntilLimit(), size);
        return 0;
    }

    int skip(uint64_t size) {
        int r = check_left(size);
        if (r == 0)
            in.Skip(static_cast<int>(size));
        return r;
    }

    /* Reads a length, and calls `pass` with that many bytes left. */
    template <typename Pass> int within_length(Pass pass) {
        uint64_t size = 0;
        if (read_varint(&size) < 0 || check_left(size) < 0)
            return -EBADMSG;
        auto outer = in.PushLimit(static_cast<int>(size));
        int r = pass();
        in.PopLimit(outer);
        return r;
    }

    int pass_value(const Field &field) {
        uint64_t number = 0;
        switch (wire_type_of(field)) {
        case Wire::WIRETYPE_VARINT:
            return read_varint(&number);
        case Wire::WIRETYPE_FIXED32:
            return skip(Wire::kFixed32Size);
        case Wire::WIRETYPE_FIXED64:
            return skip(Wire::kFixed64Size);
        case Wire::WIRETYPE_START_GROUP:
            return pass_message(*field.type, Wire::MakeTag(field.number, Wire::WIRETYPE_END_GROUP));
        default:
            if (field.type)
                return within_length([&] { return pass_message(*field.type, 0); });
            d->work += STRING_WORK;
            return read_varint(&number) ?: skip(number);
        }
    }

    int pass_item(const Field &field, size_t slot) {
        d->work++;
        json_bytes_min += field.type ? field.type->json_bytes_min : 0;
        if (pass_value(field) < 0)
            return decoder_blame_item(d, counts[slot]);
        counts[slot]++;
        return 0;
    }

    int pass_packed(const Field &field, size_t slot) {
        int r = 0;
        while (r == 0 && in.BytesUntilLimit() > 0)
            r = pass_item(field, slot);
        return r ?: check_bounds();
    }

    int pass_field(const Type &type, uint32_t tag, size_t base) {
        unsigned sent = Wire::GetTagWireType(tag);
        if (sent == Wire::WIRETYPE_END_GROUP || sent > Wire::WIRETYPE_FIXED32)
            return decoder_refuse(d, "the wire type %u is out of place", sent);
        const Field *field = find(type.fields, Wire::GetTagFieldNumber(tag));
        /* The frame names the writer's own schema, and the bytes are not kept. */
        if (!field)
            return decoder_refuse(d, "the schema has no field number %d",
                                  Wire::GetTagFieldNumber(tag));
        size_t slot = base + (field - type.fields.data());
        unsigned wanted = wire_type_of(*field);
        int r;
        if (sent == wanted)
            r = field->presence == Presence::REPEATED ? pass_item(*field, slot)
                                                      : pass_value(*field);
        else if (sent == Wire::WIRETYPE_LENGTH_DELIMITED && field->descriptor->is_packable())
            r = within_length([&] { return pass_packed(*field, slot); });
        else
            r = decoder_refuse(d, "the wire type is %u, where the schema has %u", sent, wanted);
        return r < 0 ? decoder_blame_field(d, slice_of(field->name)) : 0;
    }

    const uint8_t *start;
    pb::io::CodedInputStream in;
    decoder *d;
    size_t json_bytes_min = 0;
    std::vector<uint32_t> counts; /* For paths: the items so far in each open message's fields. */
};

} // namespace

int survey(const Type &type, slice in, decoder *d) {
    return Survey(in, d).pass_message(type, 0);
}

} // namespace proto
