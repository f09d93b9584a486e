#include "base/buffer.h"
#include "tests/unit/access/asking.h"
#include "tests/unit/support/check.h"

#define ALLOW "`Effect`:`Allow`,"
#define DENY "`Effect`:`Deny`,"
#define ANYONE "`Principal`:`*`,"
#define ANY_ACTION "`Action`:`*`"

static const struct policy *of_statements(struct arena *arena, const char *statements) {
    struct slice json =
        arena_printf(arena, "{`Version`:`2012-10-17`,`Statement`:[{%s}]}", statements);
    return must_compile(arena, POLICY_RESOURCE, json.data);
}

static const struct {
    const char *statements;
    enum policy_effect effect;
} scopes[] = {
    {ALLOW "`Principal`:{`AWS`:`*`}," ANY_ACTION, EFFECT_ALLOW},
    {ALLOW "`Principal`:{`AWS`:[`" OWNER "`,`" CALLER "`]}," ANY_ACTION, EFFECT_ALLOW},
    {ALLOW "`Principal`:{`AWS`:`arn:aws:iam::" CALLER ":root`}," ANY_ACTION, EFFECT_ALLOW},
    {ALLOW "`Principal`:{`AWS`:`" CALLER_ARN "`}," ANY_ACTION, EFFECT_ALLOW},
    {ALLOW "`Principal`:{`AWS`:`" CALLER_ARN "a`}," ANY_ACTION, EFFECT_NONE},
    {ALLOW "`Principal`:{`AWS`:`arn:aws:iam::" CALLER ":role/ann`}," ANY_ACTION, EFFECT_NONE},
    {ALLOW "`Principal`:{`AWS`:`" OWNER "`}," ANY_ACTION, EFFECT_NONE},
    {ALLOW "`Principal`:{`Service`:`events.amazonaws.com`}," ANY_ACTION, EFFECT_NONE},
    {DENY "`NotPrincipal`:{`AWS`:`" OWNER "`}," ANY_ACTION, EFFECT_DENY},
    {DENY "`NotPrincipal`:{`AWS`:`" CALLER_ARN "`}," ANY_ACTION, EFFECT_NONE},
    {ALLOW ANYONE "`Action`:`SQS:sendmessage`", EFFECT_ALLOW},
    {ALLOW ANYONE "`Action`:[`events:*`,`sqs:S?nd*`]", EFFECT_ALLOW},
    {ALLOW ANYONE "`Action`:`sqs:Send`", EFFECT_NONE},
    {ALLOW ANYONE "`NotAction`:`sqs:Delete*`", EFFECT_ALLOW},
    {ALLOW ANYONE "`NotAction`:[`sqs:Delete*`,`sqs:Send*`]", EFFECT_NONE},
    {ALLOW ANYONE ANY_ACTION ",`Resource`:`" QUEUE_ARN "`", EFFECT_ALLOW},
    {ALLOW ANYONE ANY_ACTION ",`Resource`:`arn:aws:sqs:*:*:Jobs`", EFFECT_NONE},
    {ALLOW ANYONE ANY_ACTION ",`Resource`:`arn:aws:sqs:*:*:${aws:username}s`", EFFECT_ALLOW},
    {ALLOW ANYONE ANY_ACTION ",`Resource`:`arn:aws:sqs:*:*:${aws:userid}*`", EFFECT_NONE},
    {ALLOW ANYONE ANY_ACTION ",`NotResource`:`arn:aws:sqs:*`", EFFECT_NONE},
    {ALLOW ANYONE ANY_ACTION ",`NotResource`:`arn:aws:events:*`", EFFECT_ALLOW},
    {ALLOW ANYONE ANY_ACTION ",`Condition`:{}", EFFECT_ALLOW},
    {ALLOW ANYONE ANY_ACTION ",`Condition`:{`Null`:{`aws:userid`:true,`aws:username`:true}}",
     EFFECT_NONE},
    {ALLOW ANYONE ANY_ACTION ",`Condition`:{`Null`:{`aws:userid`:true},`Bool`:{`aws:userid`:true}}",
     EFFECT_NONE},
    {ALLOW ANYONE ANY_ACTION "},{" DENY ANYONE ANY_ACTION, EFFECT_DENY},
    {DENY ANYONE ANY_ACTION "},{" ALLOW ANYONE ANY_ACTION, EFFECT_DENY},
    {"`Sid`:``," DENY ANYONE "`Action`:`a:b`},{`Sid`:``," ALLOW ANYONE ANY_ACTION, EFFECT_ALLOW},
};

static void test_scopes(void) {
    for (size_t i = 0; i < G_N_ELEMENTS(scopes); i++) {
        AUTO_ARENA arena = {0};
        const struct fact facts[] = {{CONTEXT_USER_NAME, NULL, "job"}, {0}};
        struct asking asking = asking_make(&arena, facts);
        if (ask(of_statements(&arena, scopes[i].statements), &asking) != scopes[i].effect)
            g_error("%s should give %d", scopes[i].statements, scopes[i].effect);
    }
}

static void test_older_version_has_no_variables(void) {
    AUTO_ARENA arena = {0};
    const struct policy *policy = must_compile(
        &arena, POLICY_IDENTITY,
        "\xef\xbb\xbf{\r\n\t`Id`:`x`,`Version`:`2008-10-17`,`Statement`:{" ALLOW ANY_ACTION
        ",`Resource`:`arn:a:b:::${c}`}}\r\n");
    struct asking asking = asking_make(&arena, NULL);
    g_assert_cmpint(ask(policy, &asking), ==, EFFECT_NONE);
    asking.question.resource = SLICE("arn:a:b:::${c}");
    g_assert_cmpint(ask(policy, &asking), ==, EFFECT_ALLOW);
}

static void test_selections_add_up(void) {
    AUTO_ARENA arena = {0};
    AUTO_ARENA request = {0};
    struct fact facts[] = {{CONTEXT_SOURCE, NULL, "shop"}, {0}};
    struct asking asking = asking_make(&arena, facts);
    const struct policy_question *question = &asking.question;
    struct policy_selection selection = {0};
    policy_select(NULL, question, &request, &selection);
    policy_select(of_statements(&arena, DENY ANYONE "`Action`:`a:b`"), question, &request,
                  &selection);
    g_assert_null(request.chunks);
    g_assert_cmpint(policy_decide(&selection, question), ==, EFFECT_NONE);

    policy_select(of_statements(&arena, ALLOW ANYONE ANY_ACTION), question, &request, &selection);
    g_assert_false(selection.depends_on_event);
    const char *deny = conditional(&arena, "Deny", "`StringEquals`:{`events:source`:`bank`}");
    policy_select(must_compile(&arena, POLICY_RESOURCE, deny), question, &request, &selection);
    g_assert_true(selection.depends_on_event);
    g_assert_cmpint(policy_decide(&selection, question), ==, EFFECT_ALLOW);
    facts[0].values = "bank";
    g_assert_cmpint(policy_decide(&selection, question), ==, EFFECT_DENY);
}

static void test_keys(void) {
    static const struct fact keys[] = {
        {CONTEXT_CURRENT_TIME, NULL, "aws:CurrentTime"},
        {CONTEXT_EPOCH_TIME, NULL, "aws:EpochTime"},
        {CONTEXT_PRINCIPAL_IS_SERVICE, NULL, "aws:PrincipalIsAWSService"},
        {CONTEXT_REQUESTED_REGION, NULL, "aws:RequestedRegion"},
        {CONTEXT_RESOURCE_TAG, "a/b", "AWS:resourcetag/A/b"},
        {CONTEXT_SECURE_TRANSPORT, NULL, "aws:SecureTransport"},
        {CONTEXT_SOURCE_ACCOUNT, NULL, "aws:SourceOwner"},
        {CONTEXT_SOURCE_IP, NULL, "aws:SourceIP"},
        {CONTEXT_TAG_KEYS, NULL, "aws:TagKeys"},
        {CONTEXT_PASSED_TO_SERVICE, NULL, "iam:PassedToService"},
        {CONTEXT_BUS_INVOCATION, NULL, "events:eventBusInvocation"},
        {CONTEXT_CONTENT_FILTER, NULL, "events:ContentFilterPresent"},
        {CONTEXT_METADATA_MATCHER, "tenant", "events:Metadata/tenant/matcher"},
        {CONTEXT_METADATA, "Matcher", "events:Metadata/Matcher"},
        {CONTEXT_POLICY_NAME, NULL, "events:PolicyName"},
        {CONTEXT_DETAIL_TYPE, NULL, "events:detail-type"},
        {CONTEXT_CONTENT_TYPE, NULL, "events:SystemMetadata/ContentType"},
        {CONTEXT_AWS_SOURCE, NULL, "events:SystemMetadata/AwsSource"},
        {CONTEXT_AWS_DETAIL_TYPE, NULL, "events:SystemMetadata/AwsDetailType"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        AUTO_ARENA arena = {0};
        const struct fact facts[] = {keys[i], {0}};
        struct asking asking = asking_make(&arena, facts);
        const char *members = arena_printf(&arena, "`Null`:{`%s`:false}", keys[i].values).data;
        const char *json = conditional(&arena, "Allow", members);
        if (ask(must_compile(&arena, POLICY_RESOURCE, json), &asking) != EFFECT_ALLOW)
            g_error("%s was not looked up", keys[i].values);
    }
}

static const struct {
    const char *condition;
    bool is_public;
} publicity[] = {
    {"", true},
    {"`StringEquals`:{`events:source`:`a`}", true},
    {"`IpAddress`:{`aws:SourceIp`:`192.0.2.1`}", true},
    {"`StringEquals`:{`aws:username`:`ann`}", true},
    {"`StringEquals`:{`events:source`:`a`,`aws:PrincipalOrgID`:`o-1`}", false},
    {"`StringEquals`:{`aws:PrincipalOrgID`:`${aws:ResourceOrgID}`}", false},
    {"`StringEquals`:{`aws:PrincipalAccount`:`${aws:PrincipalAccount}`}", true},
    {"`StringEquals`:{`aws:PrincipalAccount`:`${aws:RequestTag/a}`}", true},
    {"`StringEqualsIgnoreCase`:{`aws:SourceAccount`:`" CALLER "`}", false},
    {"`ForAnyValue:StringEquals`:{`aws:PrincipalAccount`:`" CALLER "`}", false},
    {"`ForAllValues:StringEquals`:{`aws:SourceAccount`:`" CALLER "`}", true},
    {"`StringEqualsIfExists`:{`aws:SourceAccount`:`" CALLER "`}", true},
    {"`StringNotEquals`:{`aws:PrincipalAccount`:`" CALLER "`}", true},
    {"`Null`:{`aws:PrincipalAccount`:false}", true},
    {"`NumericGreaterThan`:{`aws:PrincipalAccount`:0}", true},
    {"`StringLike`:{`aws:PrincipalAccount`:[`" CALLER "`,`1*`]}", true},
    {"`StringLike`:{`aws:PrincipalOrgID`:`o-?`}", true},
    {"`StringLike`:{`aws:userid`:`AROA1:*`}", false},
    {"`StringLike`:{`aws:userid`:`A*`}", true},
    {"`StringLike`:{`aws:PrincipalArn`:`arn:aws:iam::" CALLER ":*`}", false},
    {"`StringLike`:{`aws:PrincipalArn`:`arn:aws:iam::1*`}", true},
    {"`StringLike`:{`aws:PrincipalArn`:`arn:*:iam::" CALLER ":root`}", true},
    {"`ArnLike`:{`aws:SourceArn`:`arn:*:events:*:" CALLER ":*`}", false},
    {"`ArnEquals`:{`aws:PrincipalArn`:`arn:aws:iam::*:role/a`}", true},
    {"`ArnLike`:{`aws:PrincipalArn`:`*`}", true},
    {"`ArnLike`:{`aws:PrincipalArn`:`${aws:PrincipalArn}`}", true},
};

static void test_publicity(void) {
    AUTO_ARENA arena = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(publicity); i++) {
        const char *json = conditional(&arena, "Allow", publicity[i].condition);
        if (policy_is_public(must_compile(&arena, POLICY_RESOURCE, json)) != publicity[i].is_public)
            g_error("%s should give %d", publicity[i].condition, publicity[i].is_public);
    }
    g_assert_false(policy_is_public(of_statements(&arena, DENY ANYONE ANY_ACTION)));
    g_assert_true(policy_is_public(
        of_statements(&arena, ALLOW "`Principal`:{`AWS`:[`" CALLER "`,`*`]}," ANY_ACTION)));
}

static void test_many_accounts(void) {
    AUTO_ARENA arena = {0};
    AUTO_BUFFER text = {0};
    buffer_printf(&text, DENY ANYONE "`Action`:`a:b`},{" ALLOW ANY_ACTION ",`Principal`:{`AWS`:[");
    for (int i = 10000; i > 0; i--)
        buffer_printf(&text, "`arn:aws:iam::%012d:root`,", 2 * i);
    buffer_printf(&text, "`" CALLER_ARN "`]}");
    const struct policy *policy = of_statements(&arena, buffer_string(&text));
    g_assert_false(policy_is_public(policy));
    struct asking asking = asking_make(&arena, NULL);
    asking.question.principal_arn = SLICE("");
    for (int i = 1; i <= 20001; i++) {
        asking.question.account = arena_printf(&arena, "%012d", i);
        g_assert_cmpint(ask(policy, &asking), ==, i % 2 ? EFFECT_NONE : EFFECT_ALLOW);
    }
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/policy/scopes", test_scopes);
    g_test_add_func("/policy/older-version", test_older_version_has_no_variables);
    g_test_add_func("/policy/selections-add-up", test_selections_add_up);
    g_test_add_func("/policy/keys", test_keys);
    g_test_add_func("/policy/publicity", test_publicity);
    g_test_add_func("/policy/many-accounts", test_many_accounts);
    return g_test_run();
}
