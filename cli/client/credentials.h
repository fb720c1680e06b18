/* Tokens and certificates, as flags and variables give them. All results live in the invocation. */
#pragma once

#include "cli/common/invocation.h"
#include "daemon/net/access.h"
#include "daemon/net/grpc/client.h"

#define TLS_FLAGS (FLAG_BIT(FLAG_TLS_CERT) | FLAG_BIT(FLAG_TLS_KEY) | FLAG_BIT(FLAG_TLS_CA))
#define ADMIN_TOKEN_VARIABLE "CLICKD_ADMIN_TOKEN"

/* The token that the flag `user` needs: from --admin-token-file, or else the variable. NULL if that
 * flag is absent. */
bool credentials_admin_token(invocation *run, flag user, const rpc_token **secret, error *err);

bool credentials_of_server(invocation *run, access_rules *rules, error *err);

/* NULL without --tls-ca. */
bool credentials_client_tls(invocation *run, const rpc_tls **tls, error *err);

/* A client of --server, with that kind of token if one is given. */
rpc_client *credentials_connect(invocation *run, token_kind kind, error *err);

/* Adds the way out to the error of a call that the client's credentials may have failed. */
void credentials_advise(const rpc_client *client, token_kind kind, error *err);
