#include "base/spelling.h"

#define COMPARED_BYTES_MAX 128
#define PART_BYTES_MIN 3
#define SLIPS_MAX 3

static struct slice fold(struct slice text, char out[COMPARED_BYTES_MAX]) {
    size_t size = MIN(text.size, COMPARED_BYTES_MAX);
    for (size_t i = 0; i < size; i++)
        out[i] = (char)(text.data[i] == '_' ? '-' : g_ascii_tolower(text.data[i]));
    return slice_make(out, size);
}

/* A slip adds, drops or changes a byte, or swaps two neighbours. */
static size_t slips_between(struct slice a, struct slice b) {
    size_t rows[3][COMPARED_BYTES_MAX + 1] = {0};
    for (size_t j = 0; j <= b.size; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a.size; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b.size; j++) {
            size_t changed = above[j - 1] + (a.data[i - 1] != b.data[j - 1]);
            row[j] = MIN(changed, 1 + MIN(above[j], row[j - 1]));
            if (i > 1 && j > 1 && a.data[i - 1] == b.data[j - 2] && a.data[i - 2] == b.data[j - 1])
                row[j] = MIN(row[j], rows[(i + 1) % 3][j - 2] + 1);
        }
    }
    return rows[a.size % 3][b.size];
}

static bool is_part_of(struct slice part, struct slice whole) {
    return part.size >= PART_BYTES_MIN && memmem(whole.data, whole.size, part.data, part.size);
}

void spelling_consider(struct spelling *s, struct slice name) {
    char folded[2][COMPARED_BYTES_MAX];
    struct slice given = fold(s->given, folded[0]);
    struct slice valid = fold(name, folded[1]);
    size_t distance = slips_between(given, valid);
    if (distance > MIN(MAX(given.size, valid.size) / 3, SLIPS_MAX)) {
        if (!is_part_of(given, valid) && !is_part_of(valid, given))
            return;
        distance += SLIPS_MAX;
    }
    if (!s->nearest.data || distance < s->distance) {
        s->nearest = name;
        s->distance = distance;
    }
}
