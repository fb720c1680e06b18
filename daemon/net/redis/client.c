#include "daemon/net/redis/client.h"

#include <math.h>

enum { MOST_REDIRECTIONS = 5 };

typedef ARRAY(redis_link) link_list;
typedef ARRAY(redisReply *) reply_list;

struct redis_client {
    redis_map *map;
    redis_patience patience;
    uint64_t edition;
    redis_layout layout; /* its slots name links, which begin with those of its nodes */
    link_list links;
    reply_list replies, earlier;
    error fault; /* why a call of this run got no reply */
};

redis_client *redis_client_create(redis_map *map, redis_patience patience, error *err) {
    redis_client *c = memory_zeroed(1, sizeof *c, err);
    if (c) {
        c->map = map;
        c->patience = patience;
    }
    return c;
}

static void free_replies(reply_list *list) {
    while (list->count > 0)
        freeReplyObject(list->items[--list->count]);
}

static void close_links(link_list *links) {
    for (size_t i = 0; i < links->count; i++)
        link_close(&links->items[i]);
    free(links->items);
}

void redis_client_destroy(redis_client *c) {
    if (!c)
        return;
    close_links(&c->links);
    free_replies(&c->replies);
    free((void *)c->replies.items);
    free((void *)c->earlier.items);
    free(c->layout.nodes.items);
    free(c);
}

static size_t find_link(const link_list *links, const redis_node *node) {
    size_t number = 0;
    while (number < links->count && !redis_node_equal(&links->items[number].node, node))
        number++;
    return number;
}

/* Nodes that stay keep their connections. */
static bool follow_map(redis_client *c, error *err) {
    if (!redis_map_copy_newer(c->map, &c->edition, &c->layout))
        return c->links.count > 0 || fail(err, ERROR_UNAVAILABLE, "no node of Redis is known");
    link_list old = c->links;
    c->links = (link_list){0};
    bool ok = array_reserve(&c->links, c->layout.nodes.count, err);
    for (size_t i = 0; ok && i < c->layout.nodes.count; i++) {
        const redis_node *node = &c->layout.nodes.items[i];
        size_t kept = find_link(&old, node);
        redis_link fresh = redis_map_link(c->map, node);
        c->links.items[c->links.count++] = kept < old.count ? old.items[kept] : fresh;
        if (kept < old.count)
            old.items[kept] = fresh;
    }
    close_links(&old);
    c->edition = ok ? c->edition : 0;
    return ok;
}

static size_t owner_of(const redis_client *c, const redis_call *call) {
    return c->links.count == 1 ? 0 : c->layout.slots[redis_slot_of(call->key)];
}

/* From "MOVED 3999 HOST:PORT", where no host means that of the node that said so. */
static bool find_target(redis_client *c, const redis_call *call, bool may_wait, size_t *number) {
    const char *host = strrchr(call->reply->str, ' ') + 1, *colon = strrchr(host, ':');
    span name = {host, colon ? (size_t)(colon - host) : 0};
    if (name.size == 0)
        name = span_of(c->links.items[owner_of(c, call)].node.address.host);
    long long port = colon ? strtoll(colon + 1, NULL, 10) : 0;
    for (*number = 0; *number < c->links.count; ++*number) {
        const network_address *known = &c->links.items[*number].node.address;
        if (known->port == port && span_is(name, known->host))
            return true;
    }
    redis_node node;
    if (!redis_node_find(name, port, may_wait, &node, &c->fault))
        return false;
    *number = find_link(&c->links, &node);
    if (*number < c->links.count)
        return true;
    if (*number == MOST_REDIS_NODES || !array_reserve(&c->links, *number + 1, &c->fault))
        return false;
    c->links.items[c->links.count++] = redis_map_link(c->map, &node);
    return true;
}

/* Returns whether the call is on its way again. */
static bool redirect(redis_client *c, redis_call *call, bool may_wait) {
    bool moved = reply_is_error(call->reply, "MOVED "), asks = reply_is_error(call->reply, "ASK ");
    size_t target;
    if (moved)
        redis_map_doubt(c->map, true);
    if (!(moved || asks) || !find_target(c, call, may_wait, &target))
        return false;
    if (moved)
        c->layout.slots[redis_slot_of(call->key)] = (uint16_t)target;
    freeReplyObject(call->reply);
    call->asking = asks;
    link_enqueue(&c->links.items[target], call);
    return true;
}

static void exchange(redis_client *c, double deadline) {
    const redis_link *failed =
        links_exchange(c->links.items, c->links.count, c->patience, deadline);
    if (!failed)
        return;
    c->fault = failed->fault;
    redis_map_doubt(c->map, false);
}

static void exchange_and_follow(redis_client *c, redis_call *calls, size_t count, double deadline) {
    bool again = true;
    for (int round = 0; again; round++) {
        exchange(c, deadline);
        again = false;
        for (size_t i = 0; round < MOST_REDIRECTIONS && i < count; i++)
            again |= redirect(c, &calls[i], isinf(deadline));
    }
}

static void keep_replies(redis_client *c, const redis_call *calls, size_t count) {
    reply_list last = c->replies;
    free_replies(&last);
    c->replies = c->earlier;
    c->earlier = last;
    for (const redis_call *call = calls; call < calls + count; call++) {
        if (call->reply)
            c->replies.items[c->replies.count++] = call->reply;
        if (reply_is_error(call->reply, "READONLY") || reply_is_error(call->reply, "CLUSTERDOWN"))
            redis_map_doubt(c->map, false);
    }
}

void redis_run_until(redis_client *c, redis_call *calls, size_t count, double deadline) {
    for (size_t i = 0; i < count; i++) {
        calls[i].reply = NULL;
        calls[i].asking = false;
    }
    if (!follow_map(c, &c->fault) || !array_reserve(&c->earlier, count, &c->fault))
        return;
    for (size_t i = 0; i < count; i++)
        link_enqueue(&c->links.items[owner_of(c, &calls[i])], &calls[i]);
    exchange_and_follow(c, calls, count, deadline);
    keep_replies(c, calls, count);
}

/* A node that refuses may be one that a proxy or a failover has left us with, so the next run
 * starts afresh there. */
static bool check_reply(redis_client *c, const redis_call *call, error *err) {
    if (!call->reply) {
        *err = c->fault;
        return false;
    }
    if (!reply_is_error(call->reply, ""))
        return true;
    redis_link *link = &c->links.items[owner_of(c, call)];
    link_close(link);
    return fail(err, ERROR_UNAVAILABLE, "%s: %.*s", link_name(link).text,
                reply_error_size(call->reply), call->reply->str);
}

bool redis_run(redis_client *c, redis_call *calls, size_t count, error *err) {
    for (size_t i = 0; i < count; i++)
        calls[i].reply = NULL;
    if (!redis_map_refresh(c->map, c->patience.cancelled, err))
        return false;
    redis_run_until(c, calls, count, INFINITY);
    for (size_t i = 0; i < count; i++)
        if (!check_reply(c, &calls[i], err))
            return false;
    return true;
}

const redisReply *redis_ask(redis_client *c, redis_call call, error *err) {
    return redis_run(c, &call, 1, err) ? call.reply : NULL;
}

double redis_client_connected_at(const redis_client *c) {
    double latest = 0;
    for (size_t i = 0; i < c->links.count; i++)
        latest = fmax(latest, c->links.items[i].opened_at);
    return latest;
}

void redis_client_prepare(redis_client *c, double deadline) {
    size_t count = follow_map(c, &c->fault) ? c->links.count : 0;
    redis_call ping = REDIS_CALL("", span_of("PING"));
    redis_call *calls = memory_zeroed(count, sizeof *calls, &c->fault);
    if (calls && array_reserve(&c->earlier, count, &c->fault)) {
        for (size_t i = 0; i < count; i++) {
            calls[i] = ping;
            link_enqueue(&c->links.items[i], &calls[i]);
        }
        exchange(c, deadline);
        keep_replies(c, calls, count);
    }
    free(calls);
}
