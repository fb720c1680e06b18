#include "daemon/net/token.h"

bool rpc_token_parse(span text, rpc_token *token, error *err) {
    text = span_unwrap(text);
    if (text.size == 0 || text.size > RPC_LONGEST_TOKEN)
        return fail(err, ERROR_USAGE, "the token is %s; it takes 1 to %d characters",
                    text.size == 0 ? "empty" : "too long", RPC_LONGEST_TOKEN);
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] < ' ' || text.data[i] > '~')
            return fail(err, ERROR_USAGE, "the token must be one line of printable ASCII");
    *token = (rpc_token){""};
    memcpy(token->text, text.data, text.size);
    return true;
}

/* The token is padded with zeros, so the loop need not know where it ends. */
/* Whether the header's value carries the token. The time taken depends on the value alone. */
static bool rpc_token_matches(const rpc_token *token, span header) {
    size_t scheme = strlen(RPC_TOKEN_SCHEME);
    if (header.size < scheme || !span_is_any_case((span){header.data, scheme}, RPC_TOKEN_SCHEME))
        return false;
    span offered = span_trim(span_after(header, scheme));
    if (offered.size > RPC_LONGEST_TOKEN || memchr(offered.data, '\0', offered.size))
        return false;
    volatile unsigned char difference = (unsigned char)token->text[offered.size];
    for (size_t i = 0; i < offered.size; i++)
        difference |= (unsigned char)(offered.data[i] ^ token->text[i]);
    return difference == 0;
}

bool token_ring_admits(const token_ring *ring, unsigned tokens, span header, error *err) {
    bool admits = tokens == 0;
    for (size_t i = 0; i < MOST_TOKENS; i++)
        if (tokens >> i & 1)
            admits |= !ring->items[i] || rpc_token_matches(ring->items[i], header);
    return admits || fail(err, ERROR_INVALID,
                          header.data ? "the bearer token is wrong"
                                      : "this call needs the header \"" RPC_TOKEN_HEADER
                                        ": " RPC_TOKEN_SCHEME "TOKEN\"");
}
