#include "daemon/net/access.h"

#include "base/log.h"
#include "base/memory.h"

#include <netdb.h>

static const char *const variables[MOST_TOKENS] = {
    [TOKEN_PREDICT] = "CLICKD_PREDICT_TOKEN",
    [TOKEN_FEEDBACK] = "CLICKD_FEEDBACK_TOKEN",
    [TOKEN_MONITOR] = "CLICKD_MONITOR_TOKEN",
};

typedef struct {
    char text[MOST_TOKENS * 32];
} variable_list;

static variable_list list_missing(const access_rules *rules, unsigned tokens) {
    variable_list list = {""};
    char *end = list.text;
    for (size_t kind = 0; kind < COUNT_OF(variables); kind++)
        if (tokens >> kind & 1 && !rules->tokens.items[kind])
            end = stpcpy(end == list.text ? end : stpcpy(end, " and "), variables[kind]);
    return list;
}

/* A name that is not found is a mistake of another kind, which no token would mend. */
static bool check_name(const network_address *port, error *err) {
    struct addrinfo *found;
    int code = getaddrinfo(port->host, NULL, NULL, &found);
    if (code != 0)
        return fail(err, ERROR_FAILED, "%s", gai_strerror(code));
    freeaddrinfo(found);
    return true;
}

bool access_check_port(const access_rules *rules, const network_address *port, unsigned tokens,
                       error *err) {
    variable_list missing = list_missing(rules, tokens);
    bool asks_for_certificates = rules->tls && rules->tls->authorities;
    if (!missing.text[0] || asks_for_certificates || rules->trusts_network ||
        address_is_loopback(port))
        return true;
    return check_name(port, err) &&
           fail(err, ERROR_USAGE,
                "anyone who reaches this port from another machine could use it; set %s, or demand "
                "clients' certificates with --tls-ca. If the network admits only your own "
                "clients, set server.trust_network: true instead",
                missing.text);
}

void access_warn_of_plain_tokens(const access_rules *rules, const char *flag,
                                 const network_address *port) {
    if (!rules->tls && !rules->trusts_network && !address_is_loopback(port))
        log_warning("%s %s has no TLS, so whoever sees its traffic can read the tokens; give "
                    "--tls-cert and --tls-key, or keep it to a private network",
                    flag, address_format(port).text);
}
