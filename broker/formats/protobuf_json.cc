#include "broker/formats/protobuf_json.h"

#include <cinttypes>

extern "C" {
#include "base/clock.h"
}

namespace proto {
namespace {

constexpr int64_t SECOND_NS = 1000000000;
constexpr int64_t DURATION_S_MAX = 315576000000;
constexpr size_t TIME_WORK = 64;
constexpr size_t MAP_ENTRY_WORK = 16;
constexpr int NOT_REPEATED = -1;

/* A message with the means to read it. */
struct Instance {
    const pb::Message &message;
    const pb::Reflection &reflection = *message.GetReflection();

    bool has(const Field &field) const {
        return reflection.HasField(message, field.descriptor);
    }
};

void add_enum(decoder *d, const Type &type, int number) {
    const EnumValue *value = find(type.values, number);
    if (type.form == Form::NULL_VALUE)
        buffer_add(d->out, SLICE("null"));
    else if (value)
        decoder_add_name(d, slice_of(value->name));
    else
        decoder_add_integer(d, number);
}

/* If the field is not set, it is the default. */
int add_value(decoder *d, const Instance &in, const Field &field, int index = NOT_REPEATED) {
#define GET(Kind, ...)                                                                             \
    (index == NOT_REPEATED                                                                         \
         ? in.reflection.Get##Kind(in.message, field.descriptor, ##__VA_ARGS__)                    \
         : in.reflection.GetRepeated##Kind(in.message, field.descriptor, index, ##__VA_ARGS__))

    switch (field.descriptor->cpp_type()) {
    case pb::FieldDescriptor::CPPTYPE_MESSAGE:
        return add_json(*field.type, GET(Message), d);
    case pb::FieldDescriptor::CPPTYPE_STRING: {
        std::string scratch;
        slice bytes = slice_of(GET(StringReference, &scratch));
        if (field.is_text)
            return decoder_add_string(d, bytes) ?: decoder_check_bounds(d);
        decoder_add_bytes(d, bytes);
        break;
    }
    case pb::FieldDescriptor::CPPTYPE_DOUBLE:
        decoder_add_double(d, GET(Double));
        break;
    case pb::FieldDescriptor::CPPTYPE_FLOAT:
        decoder_add_float(d, GET(Float));
        break;
    case pb::FieldDescriptor::CPPTYPE_BOOL:
        buffer_add(d->out, GET(Bool) ? SLICE("true") : SLICE("false"));
        break;
    case pb::FieldDescriptor::CPPTYPE_UINT32:
        text_add_decimal(d->out, GET(UInt32));
        break;
    case pb::FieldDescriptor::CPPTYPE_UINT64:
        text_add_decimal(d->out, GET(UInt64));
        break;
    case pb::FieldDescriptor::CPPTYPE_INT64:
        decoder_add_integer(d, GET(Int64));
        break;
    default:
        if (field.type)
            add_enum(d, *field.type, GET(Int32));
        else
            decoder_add_integer(d, GET(Int32));
    }
    return decoder_check_bounds(d);
#undef GET
}

/* Where an entry of a map is in the output, with the comma before it left out. */
struct Entry {
    uint32_t at;
    uint32_t key_bytes;
    uint32_t bytes; /* 0 once a later one has replaced it. */
};

int add_entry(decoder *d, const Type &type, const Instance &in, std::vector<Entry> *entries) {
    buffer *out = d->out;
    d->work += MAP_ENTRY_WORK;
    uint32_t at = out->size;
    bool is_string = type.fields[0].descriptor->type() == pb::FieldDescriptor::TYPE_BYTES;
    slice quote = is_string ? SLICE("") : SLICE("\"");
    buffer_add(out, quote);
    int r = add_value(d, in, type.fields[0]);
    buffer_add(out, quote);
    uint32_t key_bytes = out->size - at;
    buffer_add_byte(out, ':');
    r = r ?: add_value(d, in, type.fields[1]);
    entries->push_back({at, key_bytes, static_cast<uint32_t>(out->size - at)});
    return r;
}

/* Of a key that is repeated, the last value counts. */
void drop_replaced(buffer *out, std::vector<Entry> &entries) {
    auto key = [out](const Entry &e) { return std::string_view(out->data + e.at, e.key_bytes); };
    size_t start = entries[0].at;
    std::sort(entries.begin(), entries.end(), [key](const Entry &a, const Entry &b) {
        return (key(a).compare(key(b)) ?: COMPARE(a.at, b.at)) < 0;
    });
    bool has_repeats = false;
    for (size_t i = 1; i < entries.size(); i++) {
        if (key(entries[i - 1]) == key(entries[i])) {
            entries[i - 1].bytes = 0;
            has_repeats = true;
        }
    }
    if (!has_repeats)
        return;
    std::sort(entries.begin(), entries.end(),
              [](const Entry &a, const Entry &b) { return a.at < b.at; });
    out->size = start;
    for (const Entry &e : entries) {
        if (e.bytes > 0 && out->size > start)
            out->data[out->size++] = ',';
        memmove(out->data + out->size, out->data + e.at, e.bytes);
        out->size += e.bytes;
    }
}

int add_repeated(decoder *d, const Instance &in, const Field &field) {
    bool is_map = field.type && field.type->form == Form::MAP_ENTRY;
    std::vector<Entry> entries;
    buffer_add_byte(d->out, is_map ? '{' : '[');
    if (decoder_descend(d) < 0)
        return -EBADMSG;
    for (int i = 0, count = in.reflection.FieldSize(in.message, field.descriptor); i < count; i++) {
        decoder_add_comma(d);
        int r = is_map
                    ? add_entry(d, *field.type,
                                {in.reflection.GetRepeatedMessage(in.message, field.descriptor, i)},
                                &entries)
                    : add_value(d, in, field, i);
        if (r < 0)
            return decoder_blame_item(d, i);
    }
    d->depth--;
    if (entries.size() > 1)
        drop_replaced(d->out, entries);
    buffer_add_byte(d->out, is_map ? '}' : ']');
    return decoder_check_bounds(d);
}

int add_field(decoder *d, const Instance &in, const Field &field) {
    if (field.presence == Presence::REQUIRED && !in.has(field))
        return decoder_refuse(d, "a required field is missing");
    return field.presence == Presence::REPEATED ? add_repeated(d, in, field)
                                                : add_value(d, in, field);
}

int add_object(decoder *d, const Type &type, const Instance &in) {
    buffer_add_byte(d->out, '{');
    for (const Field &field : type.fields) {
        if (field.presence == Presence::OPTIONAL && !in.has(field))
            continue;
        decoder_add_key(d, slice_of(field.name));
        if (add_field(d, in, field) < 0)
            return decoder_blame_field(d, slice_of(field.name));
    }
    buffer_add_byte(d->out, '}');
    return 0;
}

/* With 0, 3, 6 or 9 digits, as in Protobuf's own JSON. */
void add_fraction(buffer *out, uint64_t nanos) {
    if (nanos == 0)
        return;
    size_t width = 9;
    for (; nanos % 1000 == 0; nanos /= 1000)
        width -= 3;
    buffer_add_byte(out, '.');
    text_write_digits(buffer_extend(out, width), width, nanos);
}

int add_time(decoder *d, const Type &type, const Instance &in) {
    int64_t seconds = in.reflection.GetInt64(in.message, type.fields[0].descriptor);
    int64_t nanos = in.reflection.GetInt32(in.message, type.fields[1].descriptor);
    bool is_timestamp = type.form == Form::TIMESTAMP;
    bool is_valid = is_timestamp ? seconds >= TIME_MS_MIN / SECOND_MS &&
                                       seconds <= TIME_MS_MAX / SECOND_MS && nanos >= 0
                                 : seconds >= -DURATION_S_MAX && seconds <= DURATION_S_MAX &&
                                       COMPARE(seconds, 0) * COMPARE(nanos, 0) >= 0;
    if (!is_valid || llabs(nanos) >= SECOND_NS)
        return decoder_refuse(d, "%" PRId64 " s and %" PRId64 " ns are not a valid %s", seconds,
                              nanos, is_timestamp ? "Timestamp" : "Duration");
    d->work += TIME_WORK;
    buffer_add_byte(d->out, '"');
    if (is_timestamp) {
        text_add_time(d->out, seconds * SECOND_MS, TIME_SECONDS);
        d->out->size--; /* The fraction goes before the Z. */
    } else {
        buffer_add(d->out, seconds < 0 || nanos < 0 ? SLICE("-") : SLICE(""));
        text_add_decimal(d->out, llabs(seconds));
    }
    add_fraction(d->out, llabs(nanos));
    buffer_add(d->out, is_timestamp ? SLICE("Z\"") : SLICE("s\""));
    return 0;
}

int add_in_form(decoder *d, const Type &type, const Instance &in) {
    switch (type.form) {
    case Form::BARE:
        return add_field(d, in, type.fields[0]);
    case Form::VALUE: {
        /* The first field is the null, which also stands for none. */
        auto set = std::find_if(type.fields.begin(), type.fields.end(),
                                [&in](const Field &field) { return in.has(field); });
        return add_value(d, in, set == type.fields.end() ? type.fields[0] : *set);
    }
    case Form::TIMESTAMP:
    case Form::DURATION:
        return add_time(d, type, in);
    default:
        return add_object(d, type, in);
    }
}

} // namespace

int add_json(const Type &type, const pb::Message &message, decoder *d) {
    if (decoder_descend(d) < 0 || add_in_form(d, type, {message}) < 0)
        return -EBADMSG;
    d->depth--;
    return decoder_check_bounds(d);
}

} // namespace proto
