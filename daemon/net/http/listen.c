/* Listening and accepting. The socket is our own, because libevent's binding hides why it failed.
 */
#include "daemon/net/http/arrivals.h"
#include "daemon/net/http/internal.h"

#include <event2/bufferevent_ssl.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <unistd.h>

enum { BACKLOG = 128 };

/* Connections inherit TCP_NODELAY, without which the end of a long reply waits for an ACK. */
static bool listen_on(const struct addrinfo *place, int listener, unsigned *port) {
    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    char digits[NI_MAXSERV];
    int on = 1;
    if (setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
        setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) != 0 ||
        bind(listener, place->ai_addr, place->ai_addrlen) != 0 || listen(listener, BACKLOG) != 0 ||
        getsockname(listener, (struct sockaddr *)&bound, &size) != 0 ||
        getnameinfo((struct sockaddr *)&bound, size, NULL, 0, digits, sizeof digits,
                    NI_NUMERICSERV))
        return false;
    *port = (unsigned)strtoul(digits, NULL, 10);
    return true;
}

int http_listen(network_address *address, error *err) {
    char port[16];
    snprintf(port, sizeof port, "%u", address->port);
    struct addrinfo *places, wanted = {.ai_socktype = SOCK_STREAM};
    int code = getaddrinfo(address->host, port, &wanted, &places);
    if (code != 0) {
        error_set(err, ERROR_FAILED, "%s", gai_strerror(code));
        return -1;
    }
    int listener = socket(places->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    bool ok = (listener >= 0 && listen_on(places, listener, &address->port)) ||
              fail_errno(err, "cannot listen");
    freeaddrinfo(places);
    if (!ok && listener >= 0)
        close(listener);
    return ok ? listener : -1;
}

static struct bufferevent *begin_tls(struct event_base *base, tls_context *tls) {
    tls_session *session = tls_session_create(tls);
    return session ? bufferevent_openssl_socket_new(base, -1, session, BUFFEREVENT_SSL_ACCEPTING,
                                                    BEV_OPT_CLOSE_ON_FREE)
                   : NULL;
}

static struct bufferevent *begin_stream(struct event_base *base, void *tls) {
    struct bufferevent *peer = tls ? begin_tls(base, tls) : bufferevent_socket_new(base, -1, 0);
    if (peer)
        arrivals_watch(peer);
    return peer;
}

bool http_accept_on(struct evhttp *core, int listener, tls_context *tls, error *err) {
    if (evhttp_accept_socket(core, listener) != 0) {
        close(listener);
        return fail(err, ERROR_FAILED, "out of memory");
    }
    evhttp_set_bevcb(core, begin_stream, tls);
    return true;
}
