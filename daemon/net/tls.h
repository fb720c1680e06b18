/* TLS for the daemon's ports. Wraps OpenSSL. */
#pragma once

#include "base/arena.h"

/* PEM texts. To a server, `authorities` are those of its clients, which then need a certificate. To
 * a client they are those of the server, and the other two are optional. */
typedef struct {
    const char *certificates, *key, *authorities;
} rpc_tls;

typedef struct ssl_ctx_st tls_context;
typedef struct ssl_st tls_session;

/* Reads the files that `paths` names, any of which may be NULL, into the arena. It checks them
 * here, since gRPC would only log what is wrong. Failures are ERROR_USAGE. */
bool tls_read(rpc_tls paths, arena *memory, rpc_tls *texts, error *err);

/* For the HTTP port. It lets a client without a certificate connect, so that probes can. */
tls_context *tls_context_create(const rpc_tls *texts, error *err);
void tls_context_destroy(tls_context *context);

/* NULL when out of memory. */
tls_session *tls_session_create(tls_context *context);

/* Whether its client has shown a certificate, which was then verified. */
bool tls_session_knows_client(const tls_session *session);
