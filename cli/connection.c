#include "broker/model/connection.h"

#include "cli/commands.h"
#include "cli/verb.h"

const struct kind kind_connection = {"connection",    "connection",
                                     "CONNECTION",    &operation_describe_connection,
                                     "ConnectionArn", .arn_has_id = true};

static struct slice type_of(const struct auth_parameters *auth) {
    if (auth->basic.set + auth->api_key.set + auth->oauth.set > 1)
        usage_error("--user, --api-key-header and the options for OAuth exclude each other");
    return slice_from_string(auth->basic.set     ? AUTH_BASIC
                             : auth->api_key.set ? AUTH_API_KEY
                             : auth->oauth.set   ? AUTH_OAUTH
                                                 : NULL);
}

static struct credential *mark_credential(struct auth_parameters *auth, struct slice type) {
    struct credential *credential = slice_is(type, AUTH_BASIC)     ? &auth->basic
                                    : slice_is(type, AUTH_API_KEY) ? &auth->api_key
                                                                   : &auth->oauth.client;
    auth->oauth.set |= credential == &auth->oauth.client;
    auth->set = credential->set = true;
    return credential;
}

/* The options say which type it is, or else it keeps its type. */
static int prepare(struct invocation *in) {
    struct connection_view *c = in->request, old = {0};
    struct slice secret;
    c->type = slice_or(c->type, type_of(&c->auth));
    int r = flags_read_secret(&in->session, &in->flags, &secret);
    if (r == 0 && !in->id.is_new && (secret.data || c->type.data))
        r = kind_describe(&in->session, in->kind, &in->id, &old);
    if (r < 0)
        return r;
    c->type = slice_or(c->type, old.type);
    if (!c->type.data && (in->id.is_new || secret.data))
        usage_error("one of --user, --api-key-header, --client-id is required");
    if (!c->type.data)
        return 0;
    if (secret.data)
        mark_credential(&c->auth, c->type)->secret = secret;
    if (!slice_equal(c->type, old.type) && !mark_credential(&c->auth, c->type)->secret.data)
        usage_error("--secret-file or --secret-env is required");
    if (c->auth.oauth.set && !c->auth.oauth.endpoint.data && !old.auth.oauth.endpoint.data)
        usage_error("OAuth needs --token-url");
    if (c->auth.oauth.set && !old.auth.oauth.method.data)
        c->auth.oauth.method = slice_or(c->auth.oauth.method, SLICE("POST"));
    return 0;
}

/* The call succeeds even if no OAuth token could be fetched. */
static int finish(struct invocation *in) {
    int r = verb_print_result(in);
    if (r < 0 || slice_is(((struct connection_view *)in->reply)->state, CONNECTION_AUTHORIZED))
        return r;
    struct connection_view now = {0};
    return kind_describe(&in->session, in->kind, &in->id, &now)
               ?: error_set(&in->session.error, EACCES,
                            "it is stored, but not authorized: %.*s; put that right with 'trestle "
                            "connection update %s'",
                            SLICE_ARGS(slice_or(now.state_reason, now.state)), in->id.name);
}

/* clang-format off */
#define OAUTH "AuthParameters.OAuthParameters."
#define SETTINGS                                                                                   \
    FLAG("user", "NAME", "AuthParameters.BasicAuthParameters.Username",                            \
         "Use Basic authentication, as this user"),                                                \
    FLAG("api-key-header", "NAME", "AuthParameters.ApiKeyAuthParameters.ApiKeyName",               \
         "Send an API key, in this header"),                                                       \
    FLAG("client-id", "ID", OAUTH "ClientParameters.ClientID", "Use OAuth, as this client"),       \
    FLAG("token-url", "URL", OAUTH "AuthorizationEndpoint", "Where OAuth's tokens come from"),     \
    FLAG("token-method", "METHOD", OAUTH "HttpMethod", "How they are asked for (POST)"),           \
    SECRET_FLAGS("the password, key or client secret"),                                            \
    FLAG("header", "NAME=VALUE", "AuthParameters.InvocationHttpParameters.HeaderParameters",       \
         "A header for every call, which is not a secret; may be repeated"),                       \
    DESCRIPTION_FLAG, REQUEST_FILE_FLAG

static const struct verb verbs[] = {
    {"create", "Store the credentials for an HTTP API", VERB_CREATE, &operation_create_connection,
     "Created", "The secret is never shown again.",
     WORDS("trestle connection create shop --api-key-header X-Key --secret-file key.txt",
           "trestle connection create crm --client-id trestle --secret-env CRM_SECRET \\\n"
           "    --token-url https://crm.example/token"),
     FLAGS(SETTINGS), .prepare = prepare, finish},
    {"list", "List the connections", VERB_LIST, &operation_list_connections,
     .examples = WORDS("trestle connection list"),
     .columns = COLUMNS(COLUMN("NAME", "Name"), COLUMN("TYPE", "AuthorizationType"),
                        COLUMN("STATE", "ConnectionState"), COLUMN("REASON", "StateReason"))},
    {"describe", "Show a connection, without its secrets", VERB_DESCRIBE,
     .examples = WORDS("trestle connection describe shop")},
    {"update", "Change a connection's secret or other settings", VERB_UPDATE,
     &operation_update_connection, "Updated",
     "Headers take the place of all the headers, query values and body values that it adds.",
     WORDS("trestle connection update shop --secret-file - < new-key.txt"), FLAGS(SETTINGS),
     .prepare = prepare, finish},
    {"deauthorize", "Erase a connection's credentials", VERB_CHANGE,
     &operation_deauthorize_connection, "Deauthorized",
     "Deliveries that need them fail until an update gives it new ones.",
     WORDS("trestle connection deauthorize shop")},
    {"delete", "Delete a connection", VERB_DELETE, &operation_delete_connection, "Deleted",
     "Deliveries to its API destinations then fail.", WORDS("trestle connection delete shop")},
    {0},
};
/* clang-format on */

int command_connection(int argc, char **argv) {
    return verb_dispatch(&kind_connection, verbs,
                         "A connection holds the credentials that API destinations call with.",
                         argc, argv);
}
