#include "base/address.h"

#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>

enum { LAST_PORT = 65535 };

static bool parse_port(span digits, unsigned *port) {
    *port = 0;
    for (size_t i = 0; i < digits.size; i++) {
        if (digits.data[i] < '0' || digits.data[i] > '9' || *port > LAST_PORT)
            return false;
        *port = *port * 10 + (unsigned)(digits.data[i] - '0');
    }
    return digits.size > 0 && *port <= LAST_PORT;
}

bool address_parse(span text, unsigned default_port, network_address *address, error *err) {
    const char *end = text.data + text.size;
    const char *colon = text.size > 0 && end[-1] != ']' ? memrchr(text.data, ':', text.size) : NULL;
    span host = {text.data, (size_t)((colon ? colon : end) - text.data)};
    if (host.size > 2 && host.data[0] == '[' && host.data[host.size - 1] == ']')
        host = (span){host.data + 1, host.size - 2};
    else if (host.size > 0 && memchr(host.data, ':', host.size))
        return fail(err, ERROR_USAGE, "expected HOST:PORT, with an IPv6 host in brackets");
    *address = (network_address){.port = default_port};
    bool has_port = colon ? parse_port((span){colon + 1, (size_t)(end - colon - 1)}, &address->port)
                          : default_port != NO_DEFAULT_PORT;
    if (!has_port || host.size == 0 || host.size >= sizeof address->host)
        return fail(err, ERROR_USAGE, "expected HOST:PORT, with a port from 0 to %d", LAST_PORT);
    memcpy(address->host, host.data, host.size);
    return true;
}

address_text address_format(const network_address *address) {
    address_text out;
    snprintf(out.text, sizeof out.text, strchr(address->host, ':') ? "[%s]:%u" : "%s:%u",
             address->host, address->port);
    return out;
}

static bool is_loopback(const struct addrinfo *entry) {
    if (entry->ai_family == AF_INET)
        return ntohl(((const struct sockaddr_in *)entry->ai_addr)->sin_addr.s_addr) >> 24 ==
               IN_LOOPBACKNET;
    const struct in6_addr *host = &((const struct sockaddr_in6 *)entry->ai_addr)->sin6_addr;
    return IN6_IS_ADDR_LOOPBACK(host) ||
           (IN6_IS_ADDR_V4MAPPED(host) && host->s6_addr[12] == IN_LOOPBACKNET);
}

bool address_is_loopback(const network_address *address) {
    if (span_is_any_case(span_of(address->host), "localhost"))
        return true;
    struct addrinfo *found, wanted = {.ai_socktype = SOCK_STREAM};
    if (getaddrinfo(address->host, NULL, &wanted, &found) != 0)
        return false;
    bool all = true;
    for (const struct addrinfo *entry = found; entry; entry = entry->ai_next)
        all = all && is_loopback(entry);
    freeaddrinfo(found);
    return all;
}
