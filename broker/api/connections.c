/* Connections. A call that defines one for OAuth fetches a token before it commits, so a connection
 * is only ever seen AUTHORIZED or DEAUTHORIZED, and no crash can leave it in between. */
#include "broker/api/classic.h"
#include "broker/api/connection_checks.h"
#include "broker/api/handlers.h"
#include "broker/api/paging.h"
#include "broker/api/resource_call.h"
#include "broker/targets/connection_auth.h"

/* For one account on one loop, since token calls take room that deliveries need. */
#define TRIALS_MAX 16

/* A connection on its way to be committed. */
struct trial {
    struct call *call;
    struct resource_record record;
    struct oauth_call fetch;
    struct oauth_token token;
};

static void hide_values(struct list *parameters, struct arena *arena) {
    const struct connection_parameter *items = parameters->items;
    struct connection_parameter *shown =
        ARENA_NEW(arena, struct connection_parameter, parameters->count);
    for (size_t i = 0; i < parameters->count; i++) {
        shown[i] = items[i];
        if (items[i].is_secret.value)
            shown[i].value = (struct slice){0};
    }
    parameters->items = shown;
}

static struct auth_parameters without_secrets(struct auth_parameters auth, struct arena *arena) {
    auth.basic.secret = auth.api_key.secret = auth.oauth.client.secret = (struct slice){0};
    struct connection_parameters *blocks[] = {&auth.invocation, &auth.oauth.http};
    for (size_t i = 0; i < G_N_ELEMENTS(blocks); i++) {
        hide_values(&blocks[i]->headers, arena);
        hide_values(&blocks[i]->query, arena);
        hide_values(&blocks[i]->body, arena);
    }
    return auth;
}

static void describe(struct call *call, const struct resource *r, void *ret) {
    const struct resource_record *record = &r->record;
    const struct connection_record *c = &record->connection;
    struct connection_view *view = ret;
    *view = (struct connection_view){
        .arn = record->arn,
        .name = record->name,
        .description = c->description,
        .type = c->type,
        .auth = without_secrets(c->auth, &call->arena),
        .state = c->state,
        .state_reason = c->state_reason,
        .created_ms = NUMBER(record->created_ms),
        .modified_ms = NUMBER(record->modified_ms),
        .authorized_ms = {c->authorized_ms != 0, c->authorized_ms},
    };
    if (c->auth.set)
        view->secret_arn =
            arena_printf(&call->arena, "arn:aws:secretsmanager:%.*s:%.*s:secret:events!%.*s",
                         SLICE_ARGS(record->region), SLICE_ARGS(record->account),
                         SLICE_ARGS(arn_split(record->arn).resource));
}

static void reply(struct call *call) {
    struct connection_view view;
    describe(call, call_latest(call), &view);
    if (call->operation == &operation_delete_connection)
        view.state = SLICE("DELETING");
    call_reply(call, &view);
}

static void finish_trial(struct call *call) {
    const struct trial *t = call->notes;
    if (t->token.text)
        connection_keep_token(call->proposal.outcome.resource, &t->token);
    reply(call);
}

static int commit(struct trial *t) {
    if (!t->call->resource)
        return call_commit(t->call, COMMAND_CREATE, &t->record, finish_trial);
    struct change_command change = {.arn = t->record.arn, .replacement = t->record};
    return call_commit(t->call, COMMAND_CHANGE, &change, finish_trial);
}

static void authorize(struct connection_record *c) {
    c->state = SLICE(CONNECTION_AUTHORIZED);
    c->state_reason = (struct slice){0};
    c->authorized_ms = AUTHORIZED_NOW;
}

static void deauthorize(struct connection_record *c, struct slice reason) {
    c->state = SLICE(CONNECTION_DEAUTHORIZED);
    c->state_reason = reason;
}

static void on_fetched(struct oauth_call *fetch, const struct oauth_token *token,
                       const struct call_result *failure) {
    struct trial *t = CONTAINER_OF(fetch, struct trial, fetch);
    struct call *call = t->call;
    g_queue_remove(&call->on->token_calls, call);
    if (token) {
        t->token = *token;
        t->token.text = arena_copy(&call->arena, slice_from_string(token->text)).data;
        authorize(&t->record.connection);
    } else {
        deauthorize(
            &t->record.connection,
            arena_printf(&call->arena, "The AuthorizationEndpoint gave %s", failure->cause));
    }
    commit(t);
}

static int try_oauth(struct trial *t) {
    struct call *call = t->call;
    size_t count = 0;
    for (const GList *link = call->on->token_calls.head; link; link = link->next)
        count += slice_equal(((const struct call *)link->data)->account, call->account);
    if (count >= TRIALS_MAX)
        return error_set(call->error, FAULT_THROTTLING,
                         "Too many of the account's connections are waiting for their "
                         "AuthorizationEndpoint. " NOTHING_STORED "; try again later.");
    g_queue_push_tail(&call->on->token_calls, call);
    t->fetch.on_done = on_fetched;
    oauth_start(&t->fetch, call->on->targets->client, &t->record.connection.auth.oauth,
                call->account);
    return 0;
}

static int define(struct call *call, const struct resource_record *old) {
    const struct connection_view *in = call->input;
    struct trial *t = call->notes = ARENA_NEW(&call->arena, struct trial, 1);
    *t = (struct trial){call, .record = *old};
    struct connection_record *c = &t->record.connection;
    int r = connection_define(call, &old->connection, c);
    if (r < 0)
        return r;
    if (!c->auth.set || (!in->auth.set && connection_is_authorized(c)))
        return commit(t);
    if (c->auth.oauth.set)
        return try_oauth(t);
    authorize(c);
    return commit(t);
}

static int create_connection(struct call *call) {
    const struct connection_view *in = call->input;
    struct resource_record record;
    return classic_draft(call, RESOURCE_CONNECTION, in->name, (struct list){0}, &record)
               ?: define(call, &record);
}

static int find(struct call *call) {
    const struct connection_view *in = call->input;
    return classic_find(call, RESOURCE_CONNECTION, in->name);
}

static int describe_connection(struct call *call) {
    int r = find(call);
    if (r == 0)
        reply(call);
    return r;
}

static int update_connection(struct call *call) {
    return find(call) ?: define(call, &call->resource->record);
}

static int deauthorize_connection(struct call *call) {
    int r = find(call);
    if (r < 0)
        return r;
    struct change_command change = call_replacement(call);
    struct connection_record *connection = &change.replacement.connection;
    connection->auth = (struct auth_parameters){0};
    deauthorize(connection, SLICE("DeauthorizeConnection has erased its AuthParameters"));
    return call_commit(call, COMMAND_CHANGE, &change, reply);
}

static int delete_connection(struct call *call) {
    return find(call) ?: call_delete_found(call, reply);
}

static int list_connections(struct call *call) {
    const struct list_request *in = call->input;
    struct catalog_query query = {
        .kind = RESOURCE_CONNECTION, .account = call->account, .state = in->state};
    return call_reply_page(call, query, sizeof(struct connection_view), describe);
}

const struct handler connection_handlers[] = {
    {&operation_create_connection, create_connection, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_describe_connection, describe_connection, RUNS_CAUGHT_UP, FOR_OWNER, DESCRIBES},
    {&operation_update_connection, update_connection, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_deauthorize_connection, deauthorize_connection, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_delete_connection, delete_connection, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_list_connections, list_connections, RUNS_CAUGHT_UP, FOR_ACCOUNT, DESCRIBES},
    {0},
};
