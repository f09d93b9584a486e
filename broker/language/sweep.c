#include "broker/language/sweep.h"

#include "broker/language/probe.h"

#define FIELD_WORDS (ROUND_UP(PATTERN_CONDITIONS_MAX, 64) / 64)
#define NO_FIELD (-1)
#define NONE ((combination_set){0})
#define ALL (~NONE)

/* Only short values can be very many, and those repeat. */
#define RECENT_LEAVES 4096

struct field {
    combination_set users;
    combination_set needers; /* The users that absence does not satisfy. */
    bool may_be_absent;      /* For some user. */
    struct buffer tests;
};

struct test {
    const struct terms *terms;
    const combination_set *users;
};

/* What an array or element can do. The field at an array's own path sorts before the others in it,
 * and may take a bare leaf instead, so there is an answer without it and one with. */
struct outcome {
    uint64_t fields[FIELD_WORDS]; /* Those with leaves here. */
    combination_set without_own;
    combination_set with_own; /* Only users of that field. */
};

/* A field within one element, with the array at its path if it has leaves there. */
struct account {
    int field;
    combination_set direct; /* Those that a leaf outside the element's arrays satisfies. */
    combination_set without_own;
    combination_set with_own;
};

struct sweep {
    const struct document *document;
    const struct event_pattern *pattern;
    struct path *const *paths;
    size_t count;
    combination_set added;
    combination_set trusted;
    combination_set *condition_users;
    struct field *fields;
    GHashTable *fields_by_path; /* Only those that are nested and used. */
    struct buffer accounts;     /* A stack, with a run for each open element. */
    const struct leaf *recent[RECENT_LEAVES];
    combination_set *recent_passed;
};

static void sweep_element(struct sweep *s, const struct element *element, int own,
                          struct outcome *out);

static bool has(const uint64_t *fields, int field) {
    return field != NO_FIELD && fields[field / 64] >> field % 64 & 1;
}

static void include(uint64_t *fields, int field) {
    fields[field / 64] |= 1ULL << field % 64;
}

static int field_at(const struct sweep *s, const struct path *path) {
    const struct field *field = g_hash_table_lookup(s->fields_by_path, path);
    return field ? (int)(field - s->fields) : NO_FIELD;
}

/* The combinations whose condition on that field the leaf passes. */
static const combination_set *passed_by(struct sweep *s, const struct leaf *leaf, int field) {
    size_t slot = (probe_hash_value(&leaf->value) + field) % RECENT_LEAVES;
    combination_set *passed = &s->recent_passed[slot];
    const struct leaf *known = s->recent[slot];
    if (known && known->path == leaf->path && values_compare(&known->value, &leaf->value) == 0)
        return passed;
    s->recent[slot] = leaf;
    *passed = NONE;
    const struct buffer *tests = &s->fields[field].tests;
    for (size_t i = 0; i < VECTOR_COUNT(tests, struct test); i++) {
        const struct test *test = VECTOR_ITEMS(tests, struct test) + i;
        if (terms_pass(test->terms, &leaf->value))
            *passed |= *test->users;
    }
    return passed;
}

/* Choosing among these elements hides the leaves of the others in their array. A field that only
 * those have is then absent, provided that an earlier field has made the choice. */
static void shut_out(const struct sweep *s, struct outcome *o, const uint64_t *others, int own) {
    combination_set failed = NONE, has_chosen = NONE;
    size_t words = FIELD_WORDS;
    while (words > 0 && !(others[words - 1] & ~o->fields[words - 1]))
        words--;
    for (size_t w = 0; w < words; w++) {
        for (uint64_t bits = others[w] | o->fields[w]; bits; bits &= bits - 1) {
            int number = (int)w * 64 + __builtin_ctzll(bits);
            const struct field *field = &s->fields[number];
            if (number == own)
                continue;
            if (has(o->fields, number)) {
                has_chosen |= field->users;
                continue;
            }
            failed |= field->needers;
            if (field->may_be_absent)
                o->without_own &= has_chosen | ~field->users;
        }
    }
    o->without_own &= ~failed;
    o->with_own &= ~failed;
}

static void sweep_array(struct sweep *s, const struct array *array, uint32_t depth, int own,
                        struct outcome *out) {
    const struct element *element = document_enclosing(s->document, array->first_leaf, depth);
    sweep_element(s, element, own, out);
    while (element->end_leaf < array->end_leaf) {
        element = document_enclosing(s->document, element->end_leaf, depth);
        struct outcome next;
        sweep_element(s, element, own, &next);
        shut_out(s, &next, out->fields, own);
        shut_out(s, out, next.fields, own);
        out->without_own |= next.without_own;
        out->with_own |= next.with_own;
        for (size_t w = 0; w < FIELD_WORDS; w++)
            out->fields[w] |= next.fields[w];
    }
}

/* The open element's accounts start at `first`. */
static struct account *account_for(struct sweep *s, size_t first, int field) {
    struct account *accounts = VECTOR_ITEMS(&s->accounts, struct account);
    for (size_t i = VECTOR_COUNT(&s->accounts, struct account); i > first; i--)
        if (accounts[i - 1].field == field)
            return &accounts[i - 1];
    struct account *account = VECTOR_PUSH(&s->accounts, struct account);
    *account = (struct account){field, .without_own = ALL};
    return account;
}

static void close_accounts(struct sweep *s, size_t first, int own, struct outcome *out) {
    for (size_t i = first; i < VECTOR_COUNT(&s->accounts, struct account); i++) {
        const struct account *a = VECTOR_ITEMS(&s->accounts, struct account) + i;
        combination_set met = (a->direct & a->without_own) | a->with_own;
        if (a->field == own) { /* The element is an array, so this is its only account. */
            out->with_own = met & out->without_own;
            out->without_own &= a->without_own;
        } else {
            out->without_own &= met | (a->without_own & ~s->fields[a->field].users);
        }
    }
    s->accounts.size = first * sizeof(struct account);
}

static void trust(struct sweep *s, const uint64_t *fields, struct outcome *out) {
    for (size_t w = 0; w < FIELD_WORDS; w++) {
        for (uint64_t bits = fields[w]; bits; bits &= bits - 1) {
            const struct field *field = &s->fields[w * 64 + __builtin_ctzll(bits)];
            out->without_own |= field->users;
            s->trusted |= field->users;
        }
    }
}

static void sweep_element(struct sweep *s, const struct element *element, int own,
                          struct outcome *out) {
    *out = (struct outcome){.without_own = ALL};
    uint64_t direct[FIELD_WORDS] = {0}, in_objects[FIELD_WORDS] = {0}, scattered[FIELD_WORDS] = {0};
    size_t first_account = VECTOR_COUNT(&s->accounts, struct account);
    for (uint32_t at = element->first_leaf; at < element->end_leaf;) {
        const struct element *inner = document_enclosing(s->document, at, element->depth + 1);
        if (!inner) {
            const struct leaf *leaf = document_leaf(s->document, at++);
            int field = field_at(s, leaf->path);
            if (field != NO_FIELD) {
                include(direct, field);
                account_for(s, first_account, field)->direct |= *passed_by(s, leaf, field);
            }
            continue;
        }
        const struct array *array = document_array(s->document, inner->array);
        at = array->end_leaf;
        int field = field_at(s, array->path);
        struct outcome inside;
        sweep_array(s, array, inner->depth, field, &inside);
        for (size_t w = 0; w < FIELD_WORDS; w++) {
            scattered[w] |= out->fields[w] & inside.fields[w];
            out->fields[w] |= inside.fields[w];
        }
        if (has(inside.fields, field)) {
            struct account *account = account_for(s, first_account, field);
            account->without_own &= inside.without_own;
            account->with_own |= inside.with_own;
            inside.fields[field / 64] ^= 1ULL << field % 64;
        } else {
            out->without_own &= inside.without_own;
        }
        for (size_t w = 0; w < FIELD_WORDS; w++)
            in_objects[w] |= inside.fields[w];
    }
    close_accounts(s, first_account, own, out);
    for (size_t w = 0; w < FIELD_WORDS; w++) {
        scattered[w] |= direct[w] & in_objects[w];
        out->fields[w] |= direct[w];
    }
    trust(s, scattered, out);
}

struct sweep *sweep_new(const struct document *document, const struct event_pattern *pattern,
                        struct path *const *paths) {
    struct sweep *s = g_new0(struct sweep, 1);
    s->document = document;
    s->pattern = pattern;
    s->paths = paths;
    s->condition_users = g_new0(combination_set, pattern->condition_count);
    s->fields = g_new0(struct field, pattern->field_count);
    s->fields_by_path = g_hash_table_new(NULL, NULL);
    s->recent_passed = g_new(combination_set, RECENT_LEAVES);
    return s;
}

void sweep_free(struct sweep *s) {
    for (size_t i = 0; i < s->pattern->field_count; i++)
        buffer_free(&s->fields[i].tests);
    g_free(s->condition_users);
    g_free(s->fields);
    g_hash_table_unref(s->fields_by_path);
    buffer_free(&s->accounts);
    g_free(s->recent_passed);
    g_free(s);
}

void sweep_add(struct sweep *s, const uint16_t *conditions, size_t count) {
    size_t word = s->count / 64;
    uint64_t bit = 1ULL << s->count++ % 64;
    s->added[word] |= bit;
    for (size_t i = 0; i < count; i++)
        s->condition_users[conditions[i]][word] |= bit;
}

static void gather_fields(struct sweep *s) {
    for (size_t i = 0; i < s->pattern->condition_count; i++) {
        const struct condition *condition = &s->pattern->conditions[i];
        const combination_set *users = &s->condition_users[i];
        struct path *path = s->paths[condition->field];
        if (!path->nested || combination_set_is_empty(users))
            continue;
        struct field *field = &s->fields[condition->field];
        g_hash_table_insert(s->fields_by_path, path, field);
        *VECTOR_PUSH(&field->tests, struct test) = (struct test){&condition->terms, users};
        field->users |= *users;
        if (condition->may_be_absent)
            field->may_be_absent = true;
        else
            field->needers |= *users;
    }
}

bool sweep_run(struct sweep *s, combination_set *ret_possible) {
    gather_fields(s);
    struct element event = {.end_leaf = VECTOR_COUNT(&s->document->leaves, struct leaf)};
    struct outcome outcome;
    sweep_element(s, &event, NO_FIELD, &outcome);
    *ret_possible = outcome.without_own & s->added;
    combination_set certain = *ret_possible & ~s->trusted;
    return !combination_set_is_empty(&certain);
}
