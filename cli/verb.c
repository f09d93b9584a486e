#include "cli/verb.h"

#include "cli/consent.h"
#include "cli/members.h"

#define VERBS_MAX 16
#define COLUMNS_MAX 8

/* The group that is being dispatched. */
static struct {
    const struct kind *kind;
    const struct verb *verbs;
    struct command commands[VERBS_MAX + 1];
} group;

static bool takes_name(const struct verb *verb) {
    return verb->style <= VERB_CREATE;
}

static struct slice cell_of(const struct column *column, const struct shape *shape, void *item,
                            struct arena *arena) {
    struct member m = member_at(shape, item, column->member, NULL);
    if (!member_is_set(m))
        return SLICE("-");
    if (m.field->shape->kind == SHAPE_STRING)
        return column->shorten ? column->shorten(*(struct slice *)m.value)
                               : *(struct slice *)m.value;
    int64_t number = ((struct number *)m.value)->value;
    if (m.field->shape->kind == SHAPE_INTEGER)
        return report_count(arena, number);
    if (m.field->shape->kind == SHAPE_BOOLEAN)
        return slice_from_string(number ? "yes" : "no");
    return report_time(arena, number);
}

static void print_table(struct invocation *in) {
    const struct column *columns = in->verb->columns;
    const struct shape *shape = in->verb->operation->output->fields[0].shape;
    const struct list *items = &((struct page *)in->reply)->items;
    AUTO_TABLE table = {0};
    struct slice cells[COLUMNS_MAX];
    size_t count = 0;
    for (; columns[count].heading; count++)
        cells[count] = slice_from_string(columns[count].heading);
    report_add_row(&table, cells, count);
    for (size_t i = 0; i < items->count; i++) {
        for (size_t j = 0; j < count; j++)
            cells[j] = cell_of(&columns[j], shape->element, shape_item(shape, items, i).value,
                               &in->session.arena);
        report_add_row(&table, cells, count);
    }
    report_print_table(&table);
}

static int print_description(struct invocation *in) {
    struct session *s = &in->session;
    const struct kind *kind = in->kind;
    void *description = arena_alloc(&s->arena, kind->describe->output->size);
    AUTO_REPORT report = {0};
    int r = kind_describe(s, kind, &in->id, description);
    if (r == 0)
        report_add(&report, kind->describe->output, description);
    if (r == 0 && kind->describe_more)
        r = kind->describe_more(s, description, &report);
    if (r == 0)
        report_print(&report, s->json);
    return r;
}

int verb_print_result(struct invocation *in) {
    const struct verb *verb = in->verb;
    if (verb->style == VERB_DESCRIBE)
        return print_description(in);
    if (!in->session.json && verb->style == VERB_LIST)
        print_table(in);
    else if (!in->session.json)
        report_print_line("%s %s %s", verb->done, in->kind->noun, in->id.name);
    else if (verb->style == VERB_DELETE)
        report_print_value(verb->operation->input, in->request);
    else if (verb->style == VERB_LIST || print_description(in) < 0) /* The change stands. */
        report_print_value(verb->operation->output, in->reply);
    return 0;
}

static void refuse_keys_in_request(const struct invocation *in) {
    const struct shape *shape = in->verb->operation->input;
    const struct field *key = shape->fields;
    for (const struct field *f = key; f->shape && f <= key + !!in->kind->scope.member; f++) {
        if (shape_is_set(f->shape, (char *)in->request + f->offset))
            usage_error("--request may not have %.*s, which the command line gives",
                        SLICE_ARGS(f->name));
    }
}

static int build_request(struct invocation *in) {
    struct session *s = &in->session;
    const struct verb *verb = in->verb;
    const struct shape *shape = verb->operation->input;
    in->request = arena_alloc(&s->arena, shape->size);
    int r = flags_apply(s, &in->flags, in->request);
    if (r == 0 && takes_name(verb)) {
        refuse_keys_in_request(in);
        r = kind_locate(s, in->kind, &in->id);
        kind_address(in->kind, &in->id, shape, in->request);
    }
    /* Some operations succeed in deleting what is not there. */
    if (r == 0 && verb->style == VERB_DELETE) {
        r = kind_describe(s, in->kind, &in->id, NULL);
        r = r == -FAULT_ACCESS_DENIED ? 0 : r;
    }
    if (r == 0 && verb->prepare)
        r = verb->prepare(in);
    if (r == 0)
        flags_check(&in->flags, in->request);
    r = r ?: shape_validate(shape, in->request, &s->error);
    return r == 0 && verb->question ? consent_ask(s, "%s %s", verb->question, in->id.name) : r;
}

static struct slice *text_member(struct invocation *in, const char *name) {
    const struct field *f = shape_find_field(in->verb->operation->input, slice_from_string(name));
    return f ? (struct slice *)((char *)in->request + f->offset) : NULL;
}

static int call(struct invocation *in) {
    struct session *s = &in->session;
    const struct operation *operation = in->verb->operation;
    enum verb_style style = in->verb->style;
    in->reply = arena_alloc(&s->arena, operation->output->size);
    if (style == VERB_LIST)
        return resource_list_pages(s, operation, in->request,
                                   text_member(in, "NextToken") ?: text_member(in, "nextToken"),
                                   in->reply);
    struct slice *token = text_member(in, "ClientToken");
    if (token && !token->data)
        *token = session_new_token(s);
    bool is_repeatable = token || style < VERB_DELETE;
    int r =
        (is_repeatable ? session_call : session_call_once)(s, operation, in->request, in->reply);
    if (r != -FAULT_NOT_FOUND || style >= VERB_CREATE)
        return r;
    /* What is missing may be the resource itself, or another that the request names. */
    struct error cause = s->error;
    if (kind_describe(s, in->kind, &in->id, NULL) != -FAULT_NOT_FOUND)
        s->error = cause;
    return r;
}

static int perform(struct invocation *in) {
    const struct verb *verb = in->verb;
    int r = session_open(&in->session);
    if (verb->operation)
        r = r ?: build_request(in) ?: call(in);
    else
        r = r ?: kind_locate(&in->session, in->kind, &in->id);
    return r ?: (verb->finish ?: verb_print_result)(in);
}

static void parse(struct invocation *in, int argc, char **argv) {
    const struct verb *verb = in->verb;
    const struct scope *scope = &in->kind->scope;
    const struct option_row common[] = {SESSION_OPTIONS(in->session), {0}};
    struct option_row options[2 + FLAGS_MAX + G_N_ELEMENTS(common)];
    size_t count = 0;
    if (takes_name(verb) && scope->option)
        options[count++] = (struct option_row)OPTION_STRING(scope->option, &in->id.scope,
                                                            scope->placeholder, scope->help);
    count += flags_list_options(&in->flags, options + count);
    if (verb->question)
        options[count++] = (struct option_row)CONSENT_OPTION(in->session);
    memcpy(options + count, common, sizeof common);

    char operands[64], summary[1024];
    g_strlcpy(operands,
              in->id.is_new      ? "NAME"
              : takes_name(verb) ? in->kind->operand
                                 : "",
              sizeof operands);
    g_snprintf(summary, sizeof summary, "%s.%s%s", verb->summary, verb->details ? " " : "",
               verb->details ?: "");
    struct usage usage = {NULL,    takes_name(verb), takes_name(verb),
                          summary, options,          verb->examples};
    flags_list_operands(&in->flags, &usage, operands, sizeof operands);
    usage.operands = *operands ? operands : NULL;

    char **given = options_parse(&usage, argc, argv);
    for (char **word = given; *word; word++) {
        if (!g_utf8_validate(*word, -1, NULL))
            usage_error("the arguments must be UTF-8 text");
    }
    if (takes_name(verb))
        in->id.name = *given++;
    flags_take_operands(&in->flags, given, &in->session.arena);
    if (verb->style == VERB_UPDATE && !flags_have_any(&in->flags))
        usage_error("name at least one setting to change");
}

static void release(struct invocation *in) {
    session_close(&in->session);
}

static int run(int argc, char **argv) {
    static const struct flag none = {0};
    const struct verb *verb = group.verbs;
    while (!g_str_equal(verb->name, argv[0]))
        verb++;
    __attribute__((cleanup(release))) struct invocation in = {
        .kind = group.kind,
        .verb = verb,
        .id.is_new = verb->style == VERB_CREATE,
        .flags = {verb->flags ?: &none, .shape = verb->operation ? verb->operation->input : NULL},
    };
    parse(&in, argc, argv);
    int r = perform(&in);
    int status = session_status(&in.session, r);
    if (in.id.is_new && (r == -FAULT_ALREADY_EXISTS || r == -FAULT_CONFLICT))
        complain("choose another name, or see 'trestle %s list'", in.kind->command);
    return status;
}

int verb_dispatch(const struct kind *kind, const struct verb *verbs, const char *summary, int argc,
                  char **argv) {
    memset(&group, 0, sizeof group);
    group.kind = kind;
    group.verbs = verbs;
    for (size_t i = 0; verbs[i].name; i++) {
        ASSERT(i < VERBS_MAX);
        group.commands[i] = (struct command){verbs[i].name, verbs[i].run ?: run, verbs[i].summary};
    }
    return options_dispatch(group.commands, summary, argc, argv);
}
