/* Whether a request may reach its route. */
#include "daemon/net/http/internal.h"

#include <event2/bufferevent_ssl.h>
#include <openssl/evp.h>

#define BASIC "Basic "

/* A browser can ask its user for a password, but not for a bearer token. Any name will do. */
static span as_bearer(span header, arena *memory) {
    size_t scheme = strlen(BASIC);
    if (header.size <= scheme || !span_is_any_case((span){header.data, scheme}, BASIC))
        return header;
    error ignored;
    span encoded = span_trim(span_after(header, scheme));
    char *plain = arena_allocate(memory, encoded.size + 1, 1, &ignored);
    bool decoded =
        plain && EVP_DecodeBlock((unsigned char *)plain, (const unsigned char *)encoded.data,
                                 (int)encoded.size) > 0;
    const char *colon = decoded ? strchr(plain, ':') : NULL;
    const char *bearer =
        colon ? arena_format(memory, &ignored, RPC_TOKEN_SCHEME "%s", colon + 1) : NULL;
    return bearer ? span_of(bearer) : header;
}

static bool check_token(http_call *call, unsigned tokens) {
    const char *given = http_call_header(call, RPC_TOKEN_HEADER);
    span header = given ? span_of(given) : (span){0};
    bool is_for_browsers = tokens == FOR_MONITOR;
    error err;
    if (token_ring_admits(&call->options->access->tokens, tokens,
                          is_for_browsers ? as_bearer(header, &call->memory) : header, &err))
        return true;
    evhttp_add_header(evhttp_request_get_output_headers(call->request), "WWW-Authenticate",
                      is_for_browsers ? BASIC "realm=\"clickd\"" : "Bearer");
    http_refuse(call, 401, &err);
    return false;
}

/* libevent goes on without TLS if a session cannot be made, so that is looked for too. */
static bool has_needed_tls(const rpc_tls *tls, struct bufferevent *peer, bool is_guarded) {
    if (!tls)
        return true;
    const tls_session *session = bufferevent_openssl_get_ssl(peer);
    return session && (!is_guarded || !tls->authorities || tls_session_knows_client(session));
}

static bool check_tls(http_call *call, bool is_guarded) {
    struct bufferevent *peer =
        evhttp_connection_get_bufferevent(evhttp_request_get_connection(call->request));
    if (has_needed_tls(call->options->access->tls, peer, is_guarded))
        return true;
    http_refuse(
        call, 403,
        &(error)ERROR_OF(ERROR_INVALID, "this path needs TLS, with a client's certificate"));
    return false;
}

/* Every browser names the page behind a POST, and no other client has a reason to. */
static bool check_origin(http_call *call, route_kind kind) {
    if (kind != ROUTE_POST || !http_call_header(call, "Origin"))
        return true;
    http_refuse(
        call, 403,
        &(error)ERROR_OF(ERROR_INVALID, "a web page may not post here; send no Origin header"));
    return false;
}

bool http_guard(http_call *call, const http_route *route) {
    return check_tls(call, route->tokens != 0) && check_origin(call, route->kind) &&
           check_token(call, route->tokens);
}

bool http_guard_knows_sender(const access_rules *access, const http_route *route,
                             struct bufferevent *peer, span authorization) {
    error refusal;
    return has_needed_tls(access->tls, peer, route->tokens != 0) &&
           token_ring_admits(&access->tokens, route->tokens, authorization, &refusal);
}
