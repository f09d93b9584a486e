#include "tests/unit/language/crowd.h"

#include "broker/language/judge.h"
#include "tests/unit/language/reference.h"

struct slice requote(const char *text) {
    static char *last;
    g_free(last);
    last = g_strdelimit(g_strdup(text), "'", '"');
    return slice_from_string(last);
}

static yyjson_doc *parse(struct slice text) {
    yyjson_doc *doc = yyjson_read(text.data, text.size, YYJSON_READ_BIGNUM_AS_RAW);
    g_assert_nonnull(doc);
    return doc;
}

struct member *crowd_add(struct crowd *crowd, struct slice pattern) {
    if (!crowd->matcher)
        *crowd = (struct crowd){.matcher = matcher_new(), .members = g_ptr_array_new()};
    struct member *member = g_new0(struct member, 1);
    struct error error;
    assert_ok(pattern_compile(pattern, PATTERN_STANDARD, &member->pattern, &error), &error);
    const struct event_pattern *parts[MATCHER_PARTS] = {member->pattern};
    member->entry = matcher_add(crowd->matcher, parts, member);
    member->json = parse(pattern);
    g_ptr_array_add(crowd->members, member);
    return member;
}

void crowd_remove(struct crowd *crowd, size_t index) {
    g_autofree struct member *member = g_ptr_array_steal_index_fast(crowd->members, index);
    matcher_remove(crowd->matcher, member->entry);
    pattern_free(member->pattern);
    yyjson_doc_free(member->json);
}

void crowd_free(struct crowd *crowd) {
    if (!crowd->matcher)
        return;
    while (crowd->members->len > 0)
        crowd_remove(crowd, 0);
    g_assert_false(matcher_reads(crowd->matcher, 0));
    matcher_free(crowd->matcher);
    g_ptr_array_unref(crowd->members);
}

size_t crowd_match(struct crowd *crowd, struct slice event) {
    g_autoptr(yyjson_doc) doc = parse(event);
    g_autoptr(GPtrArray) hits = g_ptr_array_new();
    g_autoptr(GPtrArray) undecided = g_ptr_array_new();
    matcher_match(crowd->matcher, (yyjson_val *[MATCHER_PARTS]){yyjson_doc_get_root(doc)}, hits,
                  undecided);
    crowd->undecided = undecided->len;
    for (size_t i = 0; i < crowd->members->len; i++)
        ((struct member *)crowd->members->pdata[i])->hit = false;
    for (size_t i = 0; i < hits->len; i++) {
        struct member *member = hits->pdata[i];
        g_assert_false(member->hit);
        member->hit = true;
    }
    return hits->len;
}

static enum verdict sweep(const struct event_pattern *pattern, yyjson_val *event) {
    struct path root = {0};
    struct path **paths = paths_acquire(&root, pattern);
    struct document document = {0};
    document_read(&document, &root, &event, 1);
    struct judge judge = {.always_sweeps = true};
    enum verdict verdict = judge_decide(&judge, &document, pattern, paths);
    judge_free(&judge);
    document_free(&document);
    paths_release(paths, pattern);
    return verdict;
}

size_t crowd_check(struct crowd *crowd, struct slice event) {
    size_t hits = crowd_match(crowd, event);
    g_autoptr(yyjson_doc) doc = parse(event);
    for (size_t i = 0; i < crowd->members->len; i++) {
        const struct member *member = crowd->members->pdata[i];
        yyjson_val *root = yyjson_doc_get_root(doc);
        bool expected = reference_matches(yyjson_doc_get_root(member->json), root);
        if (member->hit != expected ||
            sweep(member->pattern, root) != (expected ? VERDICT_YES : VERDICT_NO))
            g_error("%.*s should %smatch %.*s%s", SLICE_ARGS(member->pattern->text),
                    expected ? "" : "not ", SLICE_ARGS(event),
                    member->hit == expected ? " in a sweep" : "");
    }
    return hits;
}

bool matches_alone(const char *pattern, const char *event) {
    AUTO_CROWD crowd = {0};
    crowd_add(&crowd, requote(pattern));
    return crowd_match(&crowd, requote(event));
}
