#include "broker/formats/protobuf_stock.h"

#include <glib.h>

#define WELL_KNOWN(name) "google/protobuf/" name ".proto", NULL
#define COMMON(name) "google/type/" name ".proto", "syntax = 'proto3'; package google.type;"

/* clang-format off */
static const struct stock_file files[] = {
    {WELL_KNOWN("any")},
    {WELL_KNOWN("duration")},
    {WELL_KNOWN("empty")},
    {WELL_KNOWN("field_mask")},
    {WELL_KNOWN("struct")},
    {WELL_KNOWN("timestamp")},
    {WELL_KNOWN("wrappers")},
    {COMMON("date") "message Date { int32 year = 1; int32 month = 2; int32 day = 3; }"},
    {COMMON("dayofweek")
     "enum DayOfWeek { DAY_OF_WEEK_UNSPECIFIED = 0; MONDAY = 1; TUESDAY = 2; WEDNESDAY = 3;"
     "  THURSDAY = 4; FRIDAY = 5; SATURDAY = 6; SUNDAY = 7; }"},
    {COMMON("decimal") "message Decimal { string value = 1; }"},
    {COMMON("latlng") "message LatLng { double latitude = 1; double longitude = 2; }"},
    {COMMON("money")
     "message Money { string currency_code = 1; int64 units = 2; int32 nanos = 3; }"},
    {COMMON("timeofday")
     "message TimeOfDay { int32 hours = 1; int32 minutes = 2; int32 seconds = 3;"
     "  int32 nanos = 4; }"},
    {"confluent/type/decimal.proto", "syntax = 'proto3'; package confluent.type;"
     "message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }"},
};
/* clang-format on */

const struct stock_file *protobuf_stock_file(const char *path) {
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        if (g_str_equal(path, files[i].path))
            return &files[i];
    }
    return NULL;
}
