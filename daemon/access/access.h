/* Who may call the daemon's ports. Operators' commands have a port and a token of their own. */
#pragma once

#include "base/address.h"
#include "daemon/grpc/tls.h"
#include "daemon/grpc/token.h"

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
} access_rules;

/* Warns of what the port leaves open to other machines. It has routes for these tokens. */
void access_warn(const access_rules *rules, const char *flag, const network_address *port,
                 unsigned tokens);
