#include "cli/client/credentials.h"

#include "base/files.h"
#include "daemon/net/tls.h"

#define PREDICT_TOKEN_VARIABLE "CLICKD_PREDICT_TOKEN"
#define FEEDBACK_TOKEN_VARIABLE "CLICKD_FEEDBACK_TOKEN"
#define MONITOR_TOKEN_VARIABLE "CLICKD_MONITOR_TOKEN"

typedef struct {
    flag file;
    const char *variable;
} token_source;

static const token_source sources[MOST_TOKENS] = {
    [TOKEN_PREDICT] = {FLAG_PREDICT_TOKEN_FILE, PREDICT_TOKEN_VARIABLE},
    [TOKEN_FEEDBACK] = {FLAG_FEEDBACK_TOKEN_FILE, FEEDBACK_TOKEN_VARIABLE},
    [TOKEN_MONITOR] = {FLAG_MONITOR_TOKEN_FILE, MONITOR_TOKEN_VARIABLE},
};

/* `*secret` is NULL if neither the flag nor the variable gives a token. */
static bool read_token(invocation *run, token_source source, const rpc_token **secret, error *err) {
    const char *file = run->args.flags[source.file], *variable = getenv(source.variable);
    *secret = NULL;
    if (!file && !(variable && variable[0]))
        return true;
    span text = span_of(file ? "" : variable);
    if (file && !file_read_whole(file, 2 * sizeof **secret, &run->memory, &text, err))
        return fail(err, ERROR_USAGE, "%s: %s", flag_name(source.file), err->message);
    rpc_token *parsed = arena_allocate(&run->memory, 1, sizeof *parsed, err);
    *secret = parsed;
    return parsed && (rpc_token_parse(text, parsed, err) ||
                      fail_at(err, "%s", file ? file : source.variable));
}

bool credentials_admin_token(invocation *run, flag user, const rpc_token **secret, error *err) {
    *secret = NULL;
    if (!run->args.flags[user])
        return arguments_check_go_with(&run->args, FLAG_BIT(FLAG_ADMIN_TOKEN_FILE), user, err);
    return read_token(run, (token_source){FLAG_ADMIN_TOKEN_FILE, ADMIN_TOKEN_VARIABLE}, secret,
                      err) &&
           (*secret ||
            fail(err, ERROR_USAGE,
                 "%s needs a token: set " ADMIN_TOKEN_VARIABLE ", or give --admin-token-file FILE",
                 flag_name(user)));
}

/* `first` is the flag that turns TLS on. */
static bool read_tls(invocation *run, flag first, const rpc_tls **tls, error *err) {
    const char *const *flags = run->args.flags;
    rpc_tls paths = {flags[FLAG_TLS_CERT], flags[FLAG_TLS_KEY], flags[FLAG_TLS_CA]};
    *tls = NULL;
    if (!paths.certificates != !paths.key)
        return fail(err, ERROR_USAGE, "give both --tls-cert and --tls-key, or neither");
    if (!flags[first])
        return !(paths.key || paths.authorities) ||
               fail(err, ERROR_USAGE, "TLS needs %s here", flag_name(first));
    rpc_tls *texts = arena_allocate(&run->memory, 1, sizeof *texts, err);
    *tls = texts;
    return texts && tls_read(paths, &run->memory, texts, err);
}

bool credentials_of_server(invocation *run, access_rules *rules, error *err) {
    /* A secret that failed to reach the variable must not leave the port open. */
    for (size_t kind = 0; kind < COUNT_OF(sources); kind++) {
        if (!read_token(run, sources[kind], &rules->tokens.items[kind], err))
            return false;
        if (!rules->tokens.items[kind] && getenv(sources[kind].variable))
            return fail(err, ERROR_USAGE, "%s is empty; unset it to ask for no token",
                        sources[kind].variable);
    }
    return read_tls(run, FLAG_TLS_CERT, &rules->tls, err);
}

bool credentials_client_tls(invocation *run, const rpc_tls **tls, error *err) {
    return read_tls(run, FLAG_TLS_CA, tls, err);
}

rpc_client *credentials_connect(invocation *run, token_kind kind, error *err) {
    const rpc_token *secret;
    const rpc_tls *tls;
    if (!read_token(run, sources[kind], &secret, err) || !credentials_client_tls(run, &tls, err))
        return NULL;
    rpc_client *client = rpc_client_create(run->args.flags[FLAG_SERVER], err);
    if (client && secret)
        rpc_client_use_token(client, secret);
    if (client)
        rpc_client_use_tls(client, tls);
    return client;
}

void credentials_advise(const rpc_client *client, token_kind kind, error *err) {
    if (client && rpc_client_outcome(client) == RPC_UNAUTHENTICATED)
        error_append(err, "; put the daemon's own in %s or %s", sources[kind].variable,
                     flag_name(sources[kind].file));
}
