/* The files that registries let a Protobuf schema import without supplying them. */
#pragma once

struct stock_file {
    const char *path;
    const char *text; /* NULL if libprotobuf has the file. */
};

/* NULL if there is none. */
const struct stock_file *protobuf_stock_file(const char *path);
