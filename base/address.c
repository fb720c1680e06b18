#include "base/address.h"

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
