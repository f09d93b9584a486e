#include <stdexcept>

#include "broker/formats/protobuf_link.h"
#include "broker/formats/protobuf_text.h"
#include "broker/formats/protobuf_types.h"

extern "C" {
#include "broker/formats/protobuf_stock.h"
}

namespace proto {
namespace {

using FieldProto = pb::FieldDescriptorProto;

/* A name is looked for in each part of it. */
constexpr ptrdiff_t PACKAGE_PARTS_MAX = 32;
/* About what libprotobuf holds for each, which it does not tell. */
constexpr size_t POOL_BYTES = 4000;
constexpr size_t MESSAGE_BYTES = 620;
constexpr size_t FIELD_BYTES = 260;
constexpr size_t ONEOF_BYTES = 180;

/* Of a type in one of the library's own files. */
Form well_known_form(const std::string &path, const std::string &name) {
    if (path == "google/protobuf/timestamp.proto")
        return Form::TIMESTAMP;
    if (path == "google/protobuf/duration.proto")
        return Form::DURATION;
    if (path == "google/protobuf/struct.proto")
        return name == "Value" ? Form::VALUE : Form::BARE;
    return path == "google/protobuf/wrappers.proto" ? Form::BARE : Form::OBJECT;
}

/* As registries write a map when they were given a descriptor. */
bool declares_map_entry(const pb::UninterpretedOption &option) {
    return option.name_size() == 1 && option.name(0).name_part() == "map_entry" &&
           option.identifier_value() == "true";
}

bool is_valid_entry(const std::vector<Field> &fields) {
    if (fields.size() != 2)
        return false;
    auto key = fields[0].descriptor->type();
    return !fields[0].type && key != pb::FieldDescriptor::TYPE_DOUBLE &&
           key != pb::FieldDescriptor::TYPE_FLOAT && fields[0].presence != Presence::REPEATED &&
           fields[1].presence != Presence::REPEATED;
}

Presence presence_of(const FieldProto &field, bool is_proto3, bool is_message) {
    if (field.label() == FieldProto::LABEL_REPEATED)
        return Presence::REPEATED;
    if (field.label() == FieldProto::LABEL_REQUIRED)
        return Presence::REQUIRED;
    return is_proto3 && !is_message && !field.has_oneof_index() ? Presence::IMPLICIT
                                                                : Presence::OPTIONAL;
}

std::string join(const std::string &scope, const std::string &name) {
    std::string full_name = scope.empty() ? name : scope + "." + name;
    if (full_name.size() > SCHEMA_NAME_BYTES_MAX)
        throw std::runtime_error("a type's full name has more than " +
                                 std::to_string(SCHEMA_NAME_BYTES_MAX) + " bytes");
    return full_name;
}

/* Of an enum's aliases, the first stays first. */
template <typename Member> void sort_by_number(std::vector<Member> &members) {
    std::stable_sort(members.begin(), members.end(),
                     [](const Member &a, const Member &b) { return a.number < b.number; });
}

class Compiler {
  public:
    explicit Compiler(protobuf_schema *target) : schema(target) {}

    /* The last is the schema's own. */
    void add_text(const schema_text &from) {
        pb::FileDescriptorProto file;
        parse_text({from.text.data, from.text.size}, &file);
        if (std::count(file.package().begin(), file.package().end(), '.') >= PACKAGE_PARTS_MAX)
            throw std::runtime_error("a package has more than " +
                                     std::to_string(PACKAGE_PARTS_MAX) + " parts");
        for (const std::string &path : file.dependency())
            import(path);
        places.try_emplace({from.path.data, from.path.data + from.path.size}, files.size());
        declare(files.emplace_back(std::move(file)));
    }

    /* Returns about how many bytes the schema holds. */
    size_t finish() {
        Links links = link(files, places);
        pb::FileDescriptorProto flat;
        flat.set_name("flat");
        for (const Draft &draft : drafts)
            define(draft, links, flat.add_message_type());
        const pb::FileDescriptor *built = build(&schema->pool, flat);
        for (int i = 0; i < built->message_type_count(); i++)
            complete(drafts[i], built->message_type(i));

        std::sort(drafts.begin(), drafts.end(),
                  [](const Draft &a, const Draft &b) { return a.full_name < b.full_name; });
        for (const Draft &draft : drafts) {
            if (draft.file == &files.back())
                schema->by_name.push_back(draft.type);
        }
        return bytes + schema->types.size() * sizeof(Type);
    }

  private:
    struct Draft {
        const pb::FileDescriptorProto *file;
        const pb::DescriptorProto *message;
        std::string full_name;
        Type *type;
    };

    struct Declared {
        const Type *type;
        std::string flat_name;
    };

    /* Any other file was supplied, or else can hold only options: a field's type must be found. */
    void import(const std::string &path) {
        const stock_file *stock = protobuf_stock_file(path.c_str());
        if (!stock || !places.try_emplace(stock->path, files.size()).second)
            return;
        pb::FileDescriptorProto &file = files.emplace_back();
        if (stock->text)
            parse_text(stock->text, &file);
        else
            pb::DescriptorPool::generated_pool()->FindFileByName(stock->path)->CopyTo(&file);
        declare(file);
    }

    Type &add_type(const pb::Message &from, Form form) {
        Type &type = schema->types.emplace_back();
        type.form = form;
        declared[&from] = {&type, "M" + std::to_string(schema->types.size())};
        return type;
    }

    void declare(const pb::FileDescriptorProto &file) {
        schema->outermost.clear();
        for (const auto &message : file.message_type())
            schema->outermost.push_back(declare(file, file.package(), message));
        for (const auto &type : file.enum_type())
            declare(file, file.package(), type);
    }

    void declare(const pb::FileDescriptorProto &file, const std::string &scope,
                 const pb::EnumDescriptorProto &from) {
        /* Only the library's own files have names. */
        bool is_null = join(scope, from.name()) == "google.protobuf.NullValue" && file.has_name();
        Type &type = add_type(from, is_null ? Form::NULL_VALUE : Form::ENUM);
        type.values.reserve(from.value_size());
        for (const auto &value : from.value()) {
            type.values.push_back({value.number(), value.name()});
            bytes += sizeof(EnumValue) + value.name().size();
        }
        sort_by_number(type.values);
    }

    const Type *declare(const pb::FileDescriptorProto &file, const std::string &scope,
                        const pb::DescriptorProto &from) {
        const auto &options = from.options().uninterpreted_option();
        bool is_entry = from.options().map_entry() ||
                        std::any_of(options.begin(), options.end(), declares_map_entry);
        Type &type =
            add_type(from, is_entry ? Form::MAP_ENTRY : well_known_form(file.name(), from.name()));
        std::string full_name = join(scope, from.name());
        drafts.push_back({&file, &from, full_name, &type});
        for (const auto &message : from.nested_type()) {
            const Type *inner = declare(file, full_name, message);
            if (!message.options().map_entry())
                type.inner.push_back(inner);
        }
        for (const auto &nested : from.enum_type())
            declare(file, full_name, nested);
        return &type;
    }

    void define(const Draft &draft, const Links &links, pb::DescriptorProto *flat) {
        flat->set_name(declared.at(draft.message).flat_name);
        draft.type->fields.reserve(draft.message->field_size());
        int last_oneof = -1;
        for (const FieldProto &from : draft.message->field()) {
            const Declared *named = from.has_type_name() ? &declared.at(links.at(&from)) : nullptr;
            bool is_message = named && !named->type->is_enum();
            bool is_text = !named && from.type() == FieldProto::TYPE_STRING;
            Presence presence = presence_of(from, draft.file->syntax() == "proto3", is_message);
            draft.type->fields.push_back({from.number(), from.name(), presence, is_text,
                                          named ? named->type : nullptr, nullptr});

            FieldProto *to = flat->add_field();
            to->set_name("f" + std::to_string(flat->field_size()));
            to->set_number(from.number());
            if (presence == Presence::REPEATED)
                to->set_label(FieldProto::LABEL_REPEATED);
            if (is_message) {
                to->set_type(from.has_type() ? from.type() : FieldProto::TYPE_MESSAGE);
                to->set_type_name("." + named->flat_name);
            } else {
                to->set_type(named     ? FieldProto::TYPE_INT32
                             : is_text ? FieldProto::TYPE_BYTES
                                       : from.type());
            }

            /* A lone message gets a oneof too. Otherwise the factory would recurse into its type,
             * and a long chain of types would overflow the stack. */
            int oneof = from.has_oneof_index() && !from.proto3_optional() ? from.oneof_index() : -1;
            if (oneof >= 0 || (is_message && presence != Presence::REPEATED)) {
                if (oneof < 0 || oneof != last_oneof)
                    flat->add_oneof_decl()->set_name("o" + std::to_string(flat->field_size()));
                to->set_oneof_index(flat->oneof_decl_size() - 1);
            }
            last_oneof = oneof;
        }
    }

    void complete(const Draft &draft, const pb::Descriptor *descriptor) {
        Type &type = *draft.type;
        type.prototype = schema->factory.GetPrototype(descriptor);
        type.instance_bytes = type.prototype->SpaceUsedLong();
        bytes += MESSAGE_BYTES + type.instance_bytes + descriptor->oneof_decl_count() * ONEOF_BYTES;
        for (int i = 0; i < descriptor->field_count(); i++) {
            Field &field = type.fields[i];
            field.descriptor = descriptor->field(i);
            bytes += FIELD_BYTES + sizeof field + field.name.size();
            if (type.form == Form::OBJECT && field.presence != Presence::OPTIONAL)
                type.json_bytes_min += field.name.size() + strlen("\"\":0,");
        }
        sort_by_number(type.fields);
        if (type.form == Form::MAP_ENTRY && !is_valid_entry(type.fields))
            throw std::runtime_error(draft.full_name + " is not a valid entry for a map");
    }

    protobuf_schema *schema;
    std::deque<pb::FileDescriptorProto> files;
    Places places;
    std::vector<Draft> drafts;
    std::unordered_map<const pb::Message *, Declared> declared;
    size_t bytes = POOL_BYTES;
};

} // namespace
} // namespace proto

int protobuf_compile(schema *s, const schema_text *texts, size_t count, struct error *error) {
    s->protobuf = new protobuf_schema;
    try {
        proto::Compiler compiler(s->protobuf);
        for (size_t i = 0; i < count; i++)
            compiler.add_text(texts[i]);
        s->bytes += compiler.finish();
        return 0;
    } catch (const std::exception &e) {
        return error_set(error, EINVAL, "%s", e.what());
    }
}

void protobuf_free(protobuf_schema *schema) {
    delete schema;
}
