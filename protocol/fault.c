#include "protocol/fault.h"

static const struct fault_row {
    const char *name;
    unsigned status;
    const char *query_code;
} rows[] = {
#define X(code, name, status, query_code) {name, status, query_code},
    FAULTS(X)
#undef X
};

static const struct fault_row *row_of(int code) {
    return &rows[(code > FAULT_BASE ? code : FAULT_INTERNAL) - FAULT_BASE - 1];
}

const char *fault_name(int code) {
    return row_of(code)->name;
}

unsigned fault_status(int code) {
    return row_of(code)->status;
}

const char *fault_query_code(int code) {
    return row_of(code)->query_code;
}
