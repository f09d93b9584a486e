#include "broker/formats/protobuf_text.h"

#include <google/protobuf/compiler/parser.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <set>
#include <stdexcept>

namespace proto {
namespace {

using Token = pb::io::Tokenizer::Token;

constexpr size_t NESTING_MAX = 32;
constexpr size_t TOKENS_MAX = 100000;
constexpr size_t NAME_BYTES_MAX = 1024;

/* The parser would otherwise go on, with half-read fields that check_cost() knows nothing of. */
struct StopAtFirstError : pb::io::ErrorCollector {
    void AddError(int line, pb::io::ColumnNumber column, const std::string &message) override {
        throw std::runtime_error("line " + std::to_string(line + 1) + ": " + message);
    }
};

struct Tokens {
    explicit Tokens(std::string_view text)
        : input(text.data(), static_cast<int>(text.size())), stream(&input, &errors) {}

    pb::io::ArrayInputStream input;
    StopAtFirstError errors;
    pb::io::Tokenizer stream;
};

/* Refuses the texts, none of them sensible, on which the parser's cost is out of all proportion. */
class CostCheck {
  public:
    /* The objection, or NULL. */
    const char *add(const Token &token, const std::string &last) {
        bool starts_statement = last == ";" || last == "{" || last == "}";
        const char *objection = nest(token.text);
        if (!objection)
            objection = name_optional(token.text, last, starts_statement);
        count(token.text, starts_statement);
        /* The name after `extend` is copied into each field. */
        bool is_name = token.type == pb::io::Tokenizer::TYPE_IDENTIFIER || token.text == ".";
        name_bytes = is_name ? name_bytes + token.text.size() : 0;
        return name_bytes > NAME_BYTES_MAX ? "a name is too long"
               : tokens > TOKENS_MAX       ? "it has too many tokens"
                                           : objection;
    }

  private:
    /* Each token's location holds the whole way to it. */
    const char *nest(const std::string &word) {
        if (word == "{")
            scopes.emplace_back();
        else if (word == "}" && scopes.size() > 1)
            scopes.pop_back();
        return scopes.size() > NESTING_MAX ? "it is nested too deeply" : nullptr;
    }

    /* Each optional field gets a oneof, whose name is lengthened until it is new. */
    const char *name_optional(const std::string &word, const std::string &last, bool is_first) {
        is_optional |= is_first && word == "optional";
        if (word != "=" || !is_optional)
            return nullptr;
        is_optional = false;
        return scopes.back().insert(last).second ? nullptr : "two fields share a name";
    }

    /* The options of an `extensions` statement are copied for each of its ranges. */
    void count(const std::string &word, bool is_first) {
        if (extensions.depth == 0 && is_first && word == "extensions")
            extensions.depth = scopes.size();
        else if (word == ";" && scopes.size() == extensions.depth)
            extensions = {};
        if (extensions.depth > 0) {
            extensions.has_options |= word == "[";
            extensions.copies += word == "," && !extensions.has_options;
        }
        tokens += 1 + (extensions.has_options ? extensions.copies * word.size() : 0);
    }

    std::vector<std::set<std::string>> scopes{1}; /* The optional fields of each. */
    bool is_optional = false;
    size_t tokens = 0;
    size_t name_bytes = 0;
    struct {
        size_t depth;
        size_t copies;
        bool has_options;
    } extensions{};
};

void check_cost(std::string_view text) {
    Tokens tokens(text);
    CostCheck check;
    while (tokens.stream.Next()) {
        const Token &token = tokens.stream.current();
        if (const char *objection = check.add(token, tokens.stream.previous().text))
            tokens.errors.AddError(token.line, token.column, objection);
    }
}

} // namespace

void parse_text(std::string_view text, pb::FileDescriptorProto *ret) {
    check_cost(text);
    /* A file with no syntax line would get a warning on stderr. */
    pb::LogSilencer silence;
    Tokens tokens(text);
    pb::compiler::Parser parser;
    parser.RecordErrorsTo(&tokens.errors);
    if (!parser.Parse(&tokens.stream, ret))
        throw std::runtime_error("it cannot be parsed");
    /* It is most of the memory. */
    delete ret->release_source_code_info();
}

} // namespace proto
