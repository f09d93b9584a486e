#pragma once

#include "broker/model/common.h"

/* The input of TagResource and UntagResource, and the output of ListTagsForResource. */
struct tagging {
    bool set;
    struct slice arn;
    struct list tags; /* struct pair */
    struct list keys; /* struct slice */
};

extern const struct shape shape_tags;

extern const struct operation operation_tag_resource;   /* tagging */
extern const struct operation operation_untag_resource; /* tagging */
extern const struct operation operation_list_tags;      /* arn_request -> tagging */
