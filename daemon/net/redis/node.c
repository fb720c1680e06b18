#include "daemon/net/redis/node.h"

#include <netdb.h>

/* A name with both kinds of address most often has a Redis on its IPv4 one. */
static const struct addrinfo *preferred(const struct addrinfo *list) {
    for (const struct addrinfo *each = list; each; each = each->ai_next)
        if (each->ai_family == AF_INET)
            return each;
    return list;
}

bool redis_node_find(span host, long long port, bool may_wait, redis_node *node, error *err) {
    if (host.size == 0 || host.size >= sizeof node->address.host || port < 1 || port > 65535)
        return fail(err, ERROR_UNAVAILABLE, "\"%s\" with port %lld is no address",
                    span_printable(host).text, port);
    *node = (redis_node){.address.port = (unsigned)port};
    memcpy(node->address.host, host.data, host.size);
    struct addrinfo hints = {.ai_flags = may_wait ? 0 : AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
    struct addrinfo *list;
    int code = getaddrinfo(node->address.host, NULL, &hints, &list);
    if (code == 0) {
        const struct addrinfo *chosen = preferred(list);
        code = getnameinfo(chosen->ai_addr, chosen->ai_addrlen, node->number, sizeof node->number,
                           NULL, 0, NI_NUMERICHOST);
        freeaddrinfo(list);
    }
    return code == 0 || fail(err, ERROR_UNAVAILABLE, "%s: %s", address_format(&node->address).text,
                             gai_strerror(code));
}
