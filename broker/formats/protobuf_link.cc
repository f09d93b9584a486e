/* The pool gets only an outline of each file: its types and their fields. Options, ranges, services
 * and enums' values do not bear on links. Some take quadratic time to check, some need imports that
 * a registry does not supply, and registries hold some that the checks would refuse. */
#include "broker/formats/protobuf_link.h"

#include <algorithm>
#include <glib.h>
#include <set>
#include <stdexcept>

namespace proto {
namespace {

/* Of the parts of scopes that are hashed in looking for types, at worst. */
constexpr size_t LOOKUP_WORK_MAX = 8000000;

/* The pool copies a scope's name into each of its members, and names can be chosen to collide in
 * its hash table. So each word gets a short, random alias. */
class Aliases {
  public:
    std::string disguise(const std::string &dotted_name) {
        std::string result;
        for (size_t at = 0;;) {
            size_t dot = dotted_name.find('.', at);
            result += alias_of(dotted_name.substr(at, dot - at));
            if (dot == std::string::npos)
                return result;
            result += '.';
            at = dot + 1;
        }
    }

    std::string reveal(const std::string &text) const {
        std::string result;
        for (size_t at = 0; at < text.size() && result.size() < REVEALED_BYTES_MAX;) {
            auto word = words.find(text.substr(at, ALIAS_BYTES));
            result += word == words.end() ? text.substr(at, 1) : word->second;
            at += word == words.end() ? 1 : ALIAS_BYTES;
        }
        return result;
    }

  private:
    static constexpr size_t ALIAS_BYTES = 7;
    static constexpr size_t REVEALED_BYTES_MAX = 1024;

    const std::string &alias_of(const std::string &word) {
        std::string &alias = aliases[word];
        while (alias.empty() && !word.empty()) {
            char drawn[ALIAS_BYTES + 1];
            g_snprintf(drawn, sizeof drawn, "_%06x", g_random_int() >> 8);
            if (words.try_emplace(drawn, word).second)
                alias = drawn;
        }
        return alias;
    }

    std::map<std::string, std::string> aliases;
    std::map<std::string, std::string> words;
};

struct FirstError : pb::DescriptorPool::ErrorCollector {
    void AddError(const std::string &file, const std::string &element, const pb::Message *,
                  ErrorLocation, const std::string &message) override {
        if (text.empty())
            text = element + ": " + message;
    }

    std::string text;
};

class Linker {
  public:
    void add(const pb::FileDescriptorProto &file, const Places &places) {
        pb::FileDescriptorProto outline;
        outline.set_name(std::to_string(file_count));
        outline.set_package(aliases.disguise(file.package()));
        size_t depth = 1 + std::count(file.package().begin(), file.package().end(), '.');
        for (const auto &message : file.message_type())
            draw(message, depth + 1, outline.add_message_type());
        for (const auto &type : file.enum_type())
            draw(type, outline.add_enum_type());
        if (lookup_work > LOOKUP_WORK_MAX)
            throw std::runtime_error("it has too many fields in scopes that are so deep");

        const pb::FileDescriptor *linked = build_with_imports(file, places, &outline);
        file_count++;
        for (int i = 0; i < file.message_type_size(); i++)
            match(file.message_type(i), linked->message_type(i));
        for (int i = 0; i < file.enum_type_size(); i++)
            origins[linked->enum_type(i)] = &file.enum_type(i);
    }

    Links links() const {
        Links result;
        for (const auto &[field, type] : uses)
            result[field] = origins.at(type);
        return result;
    }

  private:
    /* What a file does not import must not hide what it does. But some encoders ask for no imports,
     * and a registry can have one file under two paths. */
    const pb::FileDescriptor *build_with_imports(const pb::FileDescriptorProto &file,
                                                 const Places &places,
                                                 pb::FileDescriptorProto *outline) {
        std::set<size_t> imported;
        const auto &passed_on = file.public_dependency();
        for (int i = 0; i < file.dependency_size(); i++) {
            auto place = places.find(file.dependency(i));
            if (place == places.end() || place->second >= file_count ||
                !imported.insert(place->second).second)
                continue;
            if (std::binary_search(passed_on.begin(), passed_on.end(), i))
                outline->add_public_dependency(outline->dependency_size());
            outline->add_dependency(std::to_string(place->second));
        }
        FirstError ignored;
        if (const pb::FileDescriptor *linked = pool.BuildFileCollectingErrors(*outline, &ignored))
            return linked;

        for (size_t place = 0; place < file_count; place++) {
            if (imported.count(place) == 0)
                outline->add_dependency(std::to_string(place));
        }
        try {
            return build(&pool, *outline);
        } catch (const std::runtime_error &e) {
            throw std::runtime_error(aliases.reveal(e.what()));
        }
    }

    void draw(const pb::EnumDescriptorProto &from, pb::EnumDescriptorProto *to) {
        to->set_name(aliases.disguise(from.name()));
        to->add_value()->set_name("value" + std::to_string(enum_count++));
    }

    void draw(const pb::DescriptorProto &from, size_t depth, pb::DescriptorProto *to) {
        to->set_name(aliases.disguise(from.name()));
        for (const auto &field : from.field()) {
            pb::FieldDescriptorProto *drawn = to->add_field();
            drawn->set_name(aliases.disguise(field.name()));
            drawn->set_number(field.number());
            if (field.has_type_name())
                drawn->set_type_name(aliases.disguise(field.type_name()));
            else
                drawn->set_type(field.type());
            lookup_work += field.has_type_name() ? depth * depth / 2 : 0;
        }
        for (const auto &message : from.nested_type())
            draw(message, depth + 1, to->add_nested_type());
        for (const auto &type : from.enum_type())
            draw(type, to->add_enum_type());
    }

    void match(const pb::DescriptorProto &from, const pb::Descriptor *linked) {
        origins[linked] = &from;
        for (int i = 0; i < from.field_size(); i++) {
            const pb::FieldDescriptor *field = linked->field(i);
            if (field->message_type())
                uses.emplace_back(&from.field(i), field->message_type());
            else if (field->enum_type())
                uses.emplace_back(&from.field(i), field->enum_type());
        }
        for (int i = 0; i < from.nested_type_size(); i++)
            match(from.nested_type(i), linked->nested_type(i));
        for (int i = 0; i < from.enum_type_size(); i++)
            origins[linked->enum_type(i)] = &from.enum_type(i);
    }

    pb::DescriptorPool pool;
    Aliases aliases;
    size_t file_count = 0;
    size_t enum_count = 0;
    size_t lookup_work = 0;
    /* The untyped pointers are to the pool's descriptors of messages and enums. */
    std::unordered_map<const void *, const pb::Message *> origins;
    std::vector<std::pair<const pb::FieldDescriptorProto *, const void *>> uses;
};

} // namespace

Links link(const std::deque<pb::FileDescriptorProto> &files, const Places &places) {
    Linker linker;
    for (const auto &file : files)
        linker.add(file, places);
    return linker.links();
}

const pb::FileDescriptor *build(pb::DescriptorPool *pool, const pb::FileDescriptorProto &file) {
    FirstError error;
    const pb::FileDescriptor *built = pool->BuildFileCollectingErrors(file, &error);
    return built ?: throw std::runtime_error(error.text);
}

} // namespace proto
