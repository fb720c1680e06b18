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

enum { MOST_TOKENS = 3 };

/* A server's tokens. Where one is NULL, what it would guard is open. */
typedef struct {
    const rpc_token *items[MOST_TOKENS];
} token_ring;

/* Any of the tokens whose bits are set will do, and with no bit none is needed. The header's data
 * is NULL if the call has none. */
bool token_ring_admits(const token_ring *ring, unsigned tokens, span header, error *err);
