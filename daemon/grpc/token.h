/* A bearer token: a secret that each call carries, as "authorization: Bearer TOKEN". */
#pragma once

#include "base/error.h"
#include "base/span.h"

#define RPC_TOKEN_HEADER "authorization"
#define RPC_TOKEN_SCHEME "Bearer "

enum { RPC_LONGEST_TOKEN = 4096 };

typedef struct {
    char text[RPC_LONGEST_TOKEN + 1];
} rpc_token;

/* Leaves out a byte order mark and the white space around the text. What remains must be fit for a
 * header. The error, an ERROR_USAGE, shows nothing of the text. */
bool rpc_token_parse(span text, rpc_token *token, error *err);

/* Whether the header's value carries the token. The time taken depends on the value alone. */
bool rpc_token_matches(const rpc_token *token, span header);
