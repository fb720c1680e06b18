#include "daemon/net/grpc/address.h"

#include "base/span.h"

#include <ctype.h>
#include <stdio.h>
#include <sys/socket.h>

static const char UNIX_PREFIX[] = "unix:";

/* Takes up to three bytes for each of the path's. */
static void write_unix_uri(const char *path, char *uri) {
    uri = stpcpy(uri, UNIX_PREFIX);
    for (; *path; path++) {
        unsigned char c = (unsigned char)*path;
        uri += sprintf(uri, isalnum(c) || strchr("/.-_", c) ? "%c" : "%%%02X", c);
    }
}

static bool parse_path(const char *path, rpc_address *address, error *err) {
    size_t length = strlen(path), longest = sizeof address->path.sun_path - 1;
    if (length == 0 || length > longest)
        return fail(err, ERROR_USAGE, "%s%s: a socket's path takes 1 to %zu bytes", UNIX_PREFIX,
                    path, longest);
    address->is_unix = true;
    address->path.sun_family = AF_UNIX;
    memcpy(address->path.sun_path, path, length + 1);
    write_unix_uri(path, address->uri);
    return true;
}

bool rpc_address_parse(const char *text, rpc_address *address, error *err) {
    *address = (rpc_address){0};
    if (strncmp(text, UNIX_PREFIX, strlen(UNIX_PREFIX)) == 0)
        return parse_path(text + strlen(UNIX_PREFIX), address, err);
    /* The host goes into a URI, where these characters would mean something else. */
    if (!address_parse(span_of(text), NO_DEFAULT_PORT, &address->network, err) ||
        strpbrk(address->network.host, " /[]"))
        return fail(err, ERROR_USAGE,
                    "\"%s\" is not an address; write HOST:PORT, as in 127.0.0.1:7070, or unix:PATH",
                    span_printable(span_of(text)).text);
    address->is_localhost = span_is_any_case(span_of(address->network.host), "localhost");
    /* Asked for "localhost", the core's resolver (c-ares 1.18) leaks memory. */
    if (address->is_localhost)
        snprintf(address->uri, sizeof address->uri, "ipv6:[::ffff:127.0.0.1]:%u,[::1]:%u",
                 address->network.port, address->network.port);
    else
        snprintf(address->uri, sizeof address->uri, "dns:///%s", text);
    return true;
}
