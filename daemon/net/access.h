/* Who may call the daemon's ports. Operators' commands have a port and a token of their own. */
#pragma once

#include "base/address.h"
#include "daemon/net/tls.h"
#include "daemon/net/token.h"

typedef enum { TOKEN_PREDICT, TOKEN_FEEDBACK, TOKEN_MONITOR } token_kind;

/* For a route's `tokens`. */
enum {
    FOR_PREDICT = 1 << TOKEN_PREDICT,
    FOR_FEEDBACK = 1 << TOKEN_FEEDBACK,
    FOR_MONITOR = 1 << TOKEN_MONITOR,
};

typedef struct {
    token_ring tokens;
    const rpc_tls *tls; /* NULL for none */
    bool trusts_network;
} access_rules;

/* Fails if other machines could use the port without showing who they are, unless the network is
 * trusted. The port has routes for these tokens, and needs each of them. */
bool access_check_port(const access_rules *rules, const network_address *port, unsigned tokens,
                       error *err);

/* Warns if tokens would reach the port from other machines without TLS. */
void access_warn_of_plain_tokens(const access_rules *rules, const char *flag,
                                 const network_address *port);
