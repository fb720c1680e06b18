/* Left to itself, the core logs a failure to bind instead of returning its cause, is content with
 * one of a name's addresses, and takes a Unix socket from a live server. So each address is first
 * tried with a socket of our own. */
#include "daemon/net/grpc/core.h"

#include "daemon/net/grpc/address.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static bool fail_with_errno(int code, error *err) {
    char cause[128];
    return fail(err, ERROR_FAILED, "%s", strerror_r(code, cause, sizeof cause));
}

/* The errno of binding the address as the core will, or 0. */
static int try_bind(const struct sockaddr *address, socklen_t size) {
    int probe = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (probe < 0)
        return errno;
    setsockopt(probe, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (address->sa_family == AF_INET6)
        setsockopt(probe, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    int code = bind(probe, address, size) == 0 ? 0 : errno;
    close(probe);
    return code;
}

typedef struct {
    grpc_server *core;
    const rpc_tls *tls;
} listener;

static grpc_server_credentials *credentials_of(const rpc_tls *tls) {
    if (!tls)
        return grpc_insecure_server_credentials_create();
    grpc_ssl_pem_key_cert_pair identity = {tls->key, tls->certificates};
    return grpc_ssl_server_credentials_create_with_options(
        grpc_ssl_server_credentials_create_options_using_config(
            tls->authorities ? GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY
                             : GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE,
            grpc_ssl_server_certificate_config_create(tls->authorities, &identity, 1)));
}

static bool add_port(listener server, const char *address, int *port, error *err) {
    grpc_server_credentials *credentials = credentials_of(server.tls);
    *port = grpc_server_add_http2_port(server.core, address, credentials);
    grpc_server_credentials_release(credentials);
    return *port > 0 || fail(err, ERROR_FAILED, "gRPC could not bind %s", address);
}

/* Whether the path is a socket that a dead process left behind. */
static bool is_abandoned(const struct sockaddr_un *path) {
    struct stat file;
    if (lstat(path->sun_path, &file) != 0 || !S_ISSOCK(file.st_mode))
        return false;
    int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (probe < 0)
        return false;
    bool refused =
        connect(probe, (const struct sockaddr *)path, sizeof *path) != 0 && errno == ECONNREFUSED;
    close(probe);
    return refused;
}

static bool listen_on_path(listener server, const rpc_address *address, error *err) {
    const struct sockaddr_un *path = &address->path;
    if (is_abandoned(path))
        unlink(path->sun_path);
    int code = try_bind((const struct sockaddr *)path, sizeof *path);
    if (code != 0)
        return fail_with_errno(code, err);
    unlink(path->sun_path);
    return add_port(server, address->uri, &(int){0}, err);
}

static bool resolve(const rpc_address *address, struct addrinfo **found, error *err) {
    /* No host gives both loopback addresses, and gRPC clients try both for "localhost". */
    const char *host = address->is_localhost ? NULL : address->network.host;
    struct addrinfo wanted = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    char port[8];
    snprintf(port, sizeof port, "%u", address->network.port);
    int code = getaddrinfo(host, port, &wanted, found);
    return code == 0 || fail(err, ERROR_FAILED, "%s", gai_strerror(code));
}

static bool is_repeat(const struct addrinfo *first, const struct addrinfo *entry) {
    for (; first != entry; first = first->ai_next)
        if (first->ai_addrlen == entry->ai_addrlen &&
            memcmp(first->ai_addr, entry->ai_addr, entry->ai_addrlen) == 0)
            return true;
    return false;
}

/* `port` is 0 until an address is bound, and the others then take the same. */
static bool listen_on_entry(listener server, const struct addrinfo *entry, int wanted_port,
                            int *port, error *err) {
    char host[NI_MAXHOST], numeric[NI_MAXHOST + 16];
    int code =
        getnameinfo(entry->ai_addr, entry->ai_addrlen, host, sizeof host, NULL, 0, NI_NUMERICHOST);
    if (code != 0)
        return fail(err, ERROR_FAILED, "%s", gai_strerror(code));
    snprintf(numeric, sizeof numeric, entry->ai_family == AF_INET6 ? "[%s]:%d" : "%s:%d", host,
             *port ? *port : wanted_port);
    return add_port(server, numeric, port, err);
}

/* A name may include addresses that this machine lacks, such as ::1 without IPv6. */
static bool is_foreign(int code) {
    return code == EADDRNOTAVAIL || code == EAFNOSUPPORT;
}

static bool listen_on_each(listener server, const struct addrinfo *found, int wanted_port,
                           int *port, error *err) {
    int code = 0;
    for (const struct addrinfo *entry = found; entry; entry = entry->ai_next) {
        if (is_repeat(found, entry))
            continue;
        code = try_bind(entry->ai_addr, entry->ai_addrlen);
        if (is_foreign(code))
            continue;
        if (code != 0)
            return fail_with_errno(code, err);
        if (!listen_on_entry(server, entry, wanted_port, port, err))
            return false;
    }
    return *port > 0 || fail_with_errno(code, err);
}

static bool listen_on_host(listener server, const rpc_address *address, int *port, error *err) {
    struct addrinfo *found;
    if (!resolve(address, &found, err))
        return false;
    bool ok = listen_on_each(server, found, (int)address->network.port, port, err);
    freeaddrinfo(found);
    return ok;
}

bool rpc_listen(grpc_server *core, const char *text, const rpc_tls *tls, int *port, error *err) {
    listener server = {core, tls};
    rpc_address address;
    *port = 0;
    if (!rpc_address_parse(text, &address, err))
        return false;
    bool ok = address.is_unix ? listen_on_path(server, &address, err)
                              : listen_on_host(server, &address, port, err);
    return ok || fail_at(err, "cannot listen on %s", text);
}
