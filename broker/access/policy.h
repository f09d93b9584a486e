/* IAM's policy language, for every API. A compiled policy never changes, so any thread may use it.
 *
 * A decision takes two steps, so that a batch pays for the first only once: select the statements
 * that are about the caller, action and resource, and then try their conditions. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

enum policy_kind {
    POLICY_IDENTITY, /* A key's. Its statements have no principal. */
    POLICY_RESOURCE, /* A bus's or queue's. Each of its statements has one. */
};

struct policy;
struct statement;

/* The policy lives in `arena`, and does not borrow from `text`. Fails with FAULT_INVALID_INPUT for
 * anything that it does not understand, and names the statement and the element. */
MUST_USE int policy_compile(struct slice text, enum policy_kind kind, struct arena *arena,
                            const struct policy **ret, struct error *error);

/* Whether some Allow is for any principal, with no condition that names the caller. */
bool policy_is_public(const struct policy *policy);

enum context_key {
    /* The same for a whole request. */
    CONTEXT_CURRENT_TIME,         /* aws:CurrentTime */
    CONTEXT_EPOCH_TIME,           /* aws:EpochTime */
    CONTEXT_PRINCIPAL_ACCOUNT,    /* aws:PrincipalAccount */
    CONTEXT_PRINCIPAL_ARN,        /* aws:PrincipalArn */
    CONTEXT_PRINCIPAL_IS_SERVICE, /* aws:PrincipalIsAWSService */
    CONTEXT_PRINCIPAL_ORG_ID,     /* aws:PrincipalOrgID */
    CONTEXT_REQUESTED_REGION,     /* aws:RequestedRegion */
    CONTEXT_REQUEST_TAG,          /* aws:RequestTag/<name> */
    CONTEXT_RESOURCE_ACCOUNT,     /* aws:ResourceAccount */
    CONTEXT_RESOURCE_ORG_ID,      /* aws:ResourceOrgID */
    CONTEXT_RESOURCE_TAG,         /* aws:ResourceTag/<name> */
    CONTEXT_SECURE_TRANSPORT,     /* aws:SecureTransport */
    CONTEXT_SOURCE_ACCOUNT,       /* aws:SourceAccount, aws:SourceOwner */
    CONTEXT_SOURCE_ARN,           /* aws:SourceArn */
    CONTEXT_SOURCE_IP,            /* aws:SourceIp */
    CONTEXT_TAG_KEYS,             /* aws:TagKeys */
    CONTEXT_USER_ID,              /* aws:userid */
    CONTEXT_USER_NAME,            /* aws:username */
    CONTEXT_PASSED_TO_SERVICE,    /* iam:PassedToService */
    CONTEXT_BUS_INVOCATION,       /* events:eventBusInvocation */
    CONTEXT_CONTENT_FILTER,       /* events:ContentFilterPresent */
    CONTEXT_METADATA_MATCHER,     /* events:Metadata/<name>/Matcher */
    CONTEXT_POLICY_NAME,          /* events:PolicyName */

    /* These can differ from one event to the next. */
    CONTEXT_SOURCE,          /* events:source */
    CONTEXT_DETAIL_TYPE,     /* events:detail-type */
    CONTEXT_CONTENT_TYPE,    /* events:SystemMetadata/ContentType */
    CONTEXT_AWS_SOURCE,      /* events:SystemMetadata/AwsSource */
    CONTEXT_AWS_DETAIL_TYPE, /* events:SystemMetadata/AwsDetailType */
    CONTEXT_METADATA,        /* events:Metadata/<name> */
};

/* A key's values as text, with times in RFC 3339 and booleans as true or false. None: it is absent.
 */
struct context_values {
    const struct slice *items;
    size_t count;
};

struct policy_question {
    struct slice account;       /* The caller's. */
    struct slice principal_arn; /* arn:aws:iam::<account>: and root, user/<name> or role/<path> */
    struct slice action;
    struct slice resource;
    /* `name` is absent for a key that takes none. As on AWS it ignores ASCII case: give the values
     * of every tag or metadata entry that it matches so, not only the first. The items must last
     * until the decision, also through further calls. policy_select() calls this for variables. */
    struct context_values (*look_up)(const struct policy_question *question, enum context_key key,
                                     struct slice name);
};

/* All zeros is an empty selection. */
struct policy_selection {
    const struct statement **statements;
    size_t count;
    bool depends_on_event; /* A condition uses a key that can differ between events. */
};

/* Adds those of the policy's statements that are about the question. `policy` may be NULL. With no
 * such statement it allocates nothing. */
void policy_select(const struct policy *policy, const struct policy_question *question,
                   struct arena *arena, struct policy_selection *selection);

/* Drops each Allow that covers the action only by a wildcard, or by NotAction. */
void policy_keep_explicit(struct policy_selection *selection, struct slice action);

enum policy_effect {
    EFFECT_NONE,
    EFFECT_ALLOW,
    EFFECT_DENY, /* It wins over any Allow. */
};

/* Where a key has several values and the operator is neither ForAllValues nor ForAnyValue, an Allow
 * needs all of them to pass, and a Deny only one. */
enum policy_effect policy_decide(const struct policy_selection *selection,
                                 const struct policy_question *question);
