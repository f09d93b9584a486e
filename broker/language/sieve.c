#include "broker/language/sieve.h"

bool sieve_any(struct sieve *sieve, const struct document *document, const struct path *path,
               const struct condition *condition) {
    for (struct leaf_list list = document_leaves_at(document, path); list.at < list.end; list.at++)
        if (terms_pass(&condition->terms, &document_leaf(document, *list.at)->value))
            return true;
    return false;
}

void sieve_list(struct sieve *sieve, const struct document *document, const struct path *path,
                const struct condition *condition, struct buffer *out) {
    for (struct leaf_list list = document_leaves_at(document, path); list.at < list.end; list.at++)
        if (terms_pass(&condition->terms, &document_leaf(document, *list.at)->value))
            *VECTOR_PUSH(out, uint32_t) = *list.at;
}
