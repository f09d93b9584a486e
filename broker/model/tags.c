#include "broker/model/tags.h"

/* clang-format off */
static const struct shape taggable_arn = STRING_OF(.min = 1, .max = 1011,
    PATTERN(ARN_PATTERN_HEAD
            "(event-busv2|subscriber|event-sourcev2\\/(aws\\.service|aws\\.partner|webhook))"
            ARN_PATTERN_TAIL));
static const struct shape key =
    STRING_OF(.min = 1, .max = 128, PATTERN("\\S([\\s\\S]*\\S)?" PATTERN_END));
static const struct shape value =
    STRING_OF(.max = 256, PATTERN("(\\S([\\s\\S]*\\S)?)?" PATTERN_END));
static const struct shape added_tags = MAP_OF(key, value, .min = 1);
static const struct shape removed_keys = LIST_OF(key, .min = 1);
const struct shape shape_tags = MAP_OF(key, value, .max = 200);

static const struct shape tag_request = STRUCTURE_OF(struct tagging,
    REQUIRED(arn, "ResourceArn", taggable_arn),
    REQUIRED(tags, "Tags", added_tags));

static const struct shape untag_request = STRUCTURE_OF(struct tagging,
    REQUIRED(arn, "ResourceArn", taggable_arn),
    REQUIRED(keys, "TagKeys", removed_keys));

static const struct shape list_request = STRUCTURE_OF(struct arn_request,
    REQUIRED(arn, "ResourceArn", taggable_arn));

static const struct shape list_reply = STRUCTURE_OF(struct tagging,
    OPTIONAL(tags, "Tags", shape_tags));

const struct operation operation_tag_resource =
    {SERVICE_EVENTS, "TagResource", &tag_request, &shape_opaque};
const struct operation operation_untag_resource =
    {SERVICE_EVENTS, "UntagResource", &untag_request, &shape_opaque};
const struct operation operation_list_tags =
    {SERVICE_EVENTS, "ListTagsForResource", &list_request, &list_reply};
/* clang-format on */
