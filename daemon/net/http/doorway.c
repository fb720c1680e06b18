#include "daemon/net/http/doorway.h"

#include "daemon/net/http/internal.h"

/* libevent's limit leaves out the ends of lines, so this is more than it takes of any head. */
enum { LARGEST_HEAD = 4 * HTTP_LARGEST_HEADERS };

#define END_WITHOUT_BODY "Content-Length: 0\r\n\r\n"

typedef struct {
    span lines; /* the whole ones, up to the empty line if there is one */
    bool is_whole, announces_body;
    span authorization; /* with NULL data if there is none */
} request_head;

/* Takes a line and its end from `rest`. False if it has no whole line. */
static bool take_line(span *rest, span *line) {
    const char *end = rest->size > 0 ? memchr(rest->data, '\n', rest->size) : NULL;
    if (!end)
        return false;
    *line = (span){rest->data, (size_t)(end - rest->data) + 1};
    *rest = span_after(*rest, line->size);
    return true;
}

/* With NULL data if the line is another header's. */
static span value_of(span line, const char *name_and_colon) {
    size_t size = strlen(name_and_colon);
    bool matches = line.size >= size && span_is_any_case((span){line.data, size}, name_and_colon);
    return matches ? span_unwrap(span_after(line, size)) : (span){0};
}

static bool announces_body(span line) {
    span length = value_of(line, "Content-Length:");
    return (length.data && !span_is(length, "0")) || value_of(line, "Transfer-Encoding:").data;
}

static request_head read_head(span bytes) {
    request_head head = {.lines.data = bytes.data};
    for (span line; !head.is_whole && take_line(&bytes, &line);) {
        head.is_whole = span_is(line, "\r\n") || span_is(line, "\n");
        head.lines.size += head.is_whole ? 0 : line.size;
        head.announces_body |= announces_body(line);
        if (!head.authorization.data)
            head.authorization = value_of(line, RPC_TOKEN_HEADER ":");
    }
    return head;
}

/* NULL unless the head begins "POST TARGET ", with the target of a route that takes a body. */
static const http_route *route_of(const request_head *head, const http_route *const *routes) {
    if (!span_starts_with(head->lines, span_of("POST ")))
        return NULL;
    span rest = span_after(head->lines, strlen("POST "));
    const char *end = memchr(rest.data, ' ', rest.size);
    char *target = end ? strndup(rest.data, (size_t)(end - rest.data)) : NULL;
    struct evhttp_uri *uri =
        target ? evhttp_uri_parse_with_flags(target, EVHTTP_URI_NONCONFORMANT) : NULL;
    const char *path = uri ? evhttp_uri_get_path(uri) : NULL;
    const http_route *route = path ? http_match_route(routes, path) : NULL;
    if (uri)
        evhttp_uri_free(uri);
    free(target);
    return route && route->kind == ROUTE_POST ? route : NULL;
}

static bool is_admitted(const request_head *head, const doorway_rules *rules,
                        struct bufferevent *peer) {
    if (!head->announces_body)
        return true;
    const http_route *route = route_of(head, rules->routes);
    return route && http_guard_knows_sender(rules->access, route, peer, head->authorization);
}

/* The end of a connection's input is closed to us, so this writes at its front. Without lines,
 * libevent finds no request line, and answers 400. */
static void pass_without_body(span lines, struct evbuffer *input) {
    struct evbuffer *head = evbuffer_new();
    bool ok = head != NULL;
    for (span line; ok && take_line(&lines, &line);)
        ok = announces_body(line) || evbuffer_add(head, line.data, line.size) == 0;
    if (ok && evbuffer_add(head, END_WITHOUT_BODY, strlen(END_WITHOUT_BODY)) == 0)
        evbuffer_prepend_buffer(input, head);
    if (head)
        evbuffer_free(head);
}

static void judge_held(doorway *d, const doorway_rules *rules, struct bufferevent *peer) {
    span bytes = {(const char *)evbuffer_pullup(d->held, -1), evbuffer_get_length(d->held)};
    if (!bytes.data)
        return;
    request_head head = read_head(bytes);
    /* A NUL is no part of HTTP. It comes from a client of another protocol, which must not wait. */
    size_t head_size = head.is_whole ? head.lines.size : bytes.size;
    bool is_sound = head_size <= LARGEST_HEAD && !memchr(bytes.data, '\0', head_size);
    if (is_sound && !head.is_whole)
        return;
    if (is_sound && is_admitted(&head, rules, peer)) {
        d->state = DOORWAY_OPEN;
        evbuffer_prepend_buffer(bufferevent_get_input(peer), d->held);
    } else {
        d->state = DOORWAY_SHUT;
        pass_without_body(is_sound ? head.lines : (span){0}, bufferevent_get_input(peer));
        evbuffer_drain(d->held, SIZE_MAX);
    }
}

void doorway_take_input(doorway *d, const doorway_rules *rules, struct bufferevent *peer) {
    if (d->state != DOORWAY_WAITING)
        return;
    d->held = d->held ? d->held : evbuffer_new();
    if (d->held && evbuffer_add_buffer(d->held, bufferevent_get_input(peer)) == 0)
        judge_held(d, rules, peer);
}

/* libevent reads again once its reply is out. Until then, bytes would only pile up. */
void doorway_next_request(doorway *d, const doorway_rules *rules, struct evhttp_request *whole) {
    struct bufferevent *peer =
        evhttp_connection_get_bufferevent(evhttp_request_get_connection(whole));
    bufferevent_disable(peer, EV_READ);
    if (d->state == DOORWAY_SHUT) {
        evhttp_add_header(evhttp_request_get_output_headers(whole), "Connection", "close");
        return;
    }
    d->state = DOORWAY_WAITING;
    doorway_take_input(d, rules, peer);
}

void doorway_clear(doorway *d) {
    if (d->held)
        evbuffer_free(d->held);
    *d = (doorway){0};
}
