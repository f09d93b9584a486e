#include "cli/kind.h"

#include "cli/members.h"
#include "cli/names.h"

static const struct field *key_field(const struct kind *kind, const struct shape *shape) {
    return shape->fields +
           (kind->scope.member && slice_is(shape->fields->name, kind->scope.member));
}

void kind_address(const struct kind *kind, const struct identity *id, const struct shape *shape,
                  void *request) {
    *(struct slice *)((char *)request + key_field(kind, shape)->offset) = id->key;
    if (kind->scope.member)
        *(struct slice *)member_at(shape, request, kind->scope.member, NULL).value = id->scope_key;
}

int kind_explain_absence(struct session *s, const struct kind *kind, const struct identity *id) {
    struct slice scope =
        id->scope ? arena_printf(&s->arena, " --%s %s", kind->scope.option, id->scope) : SLICE("");
    error_format(&s->error, FAULT_NOT_FOUND, "there is no %s '%s'; see 'trestle %s list%s'",
                 kind->noun, id->name, kind->command, scope.data);
    return names_suggest(s, kind->operand, id->name);
}

int kind_describe(struct session *s, const struct kind *kind, const struct identity *id,
                  void *ret) {
    const struct shape *shape = kind->describe->input;
    void *request = arena_alloc(&s->arena, shape->size);
    kind_address(kind, id, shape, request);
    int r =
        shape_validate(shape, request, &s->error) ?: session_call(s, kind->describe, request, ret);
    return r == -FAULT_NOT_FOUND ? kind_explain_absence(s, kind, id) : r;
}

static int arn_of(struct session *s, const struct kind *kind, const struct identity *id,
                  struct slice *ret) {
    void *description = arena_alloc(&s->arena, kind->describe->output->size);
    int r = kind_describe(s, kind, id, description);
    if (r == 0)
        *ret =
            *(struct slice *)member_at(kind->describe->output, description, kind->arn_member, NULL)
                 .value;
    return r;
}

/* TYPE/[SCOPE/]NAME[/ID]. The API goes by the name alone, so only the description tells whether the
 * ARN is not another account's, or that of an earlier one with the same name. */
static int locate_by_arn(struct session *s, const struct kind *kind, struct identity *id) {
    struct slice path = arn_split(id->key).resource;
    if (path.size > 0)
        slice_split(&path, '/');
    if (path.size == 0)
        return kind_explain_absence(s, kind, id);
    const char *slash = memrchr(path.data, '/', path.size);
    id->scope_key = (struct slice){0};
    if (slash && kind->scope.member) {
        id->scope_key = slice_take(&path, slash - path.data);
        slice_take(&path, 1);
    }
    id->key = kind->arn_has_id ? slice_split(&path, '/') : path;
    struct slice arn = {0};
    int r = arn_of(s, kind, id, &arn);
    bool is_other = r == -FAULT_INVALID_INPUT || (r == 0 && !slice_is(arn, id->name));
    return is_other ? kind_explain_absence(s, kind, id) : r;
}

int kind_locate(struct session *s, const struct kind *kind, struct identity *id) {
    id->key = slice_from_string(id->name);
    id->scope_key = slice_from_string(id->scope);
    const struct field *key = key_field(kind, kind->describe->input);
    bool goes_by_arn = slice_is(key->name, kind->arn_member);
    if (resource_is_arn(id->name) && id->is_new)
        usage_error("a new %s takes a name, not an ARN", kind->noun);
    if (resource_is_arn(id->name) && id->scope)
        usage_error("--%s has no use with an ARN", kind->scope.option);
    if (resource_is_arn(id->name) && goes_by_arn)
        return shape_admits(key->shape, id->key) ? 0 : kind_explain_absence(s, kind, id);
    if (resource_is_arn(id->name))
        return locate_by_arn(s, kind, id);
    if (!goes_by_arn)
        member_check_text(key->shape, id->key,
                          arena_printf(&s->arena, "the %s's name", kind->noun).data);
    return kind->locate ? kind->locate(s, id) : 0;
}

int kind_find_arn(struct session *s, const struct kind *kind, const char *name, const char *scope,
                  struct slice *ret) {
    struct identity id = {name, .scope = scope};
    *ret = slice_from_string(name);
    return resource_is_arn(name) ? 0 : kind_locate(s, kind, &id) ?: arn_of(s, kind, &id, ret);
}
