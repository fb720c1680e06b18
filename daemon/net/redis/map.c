#include "daemon/net/redis/map.h"

#include "base/clock.h"
#include "base/threads/thread.h"

#include <math.h>

#define QUESTION_SECONDS 2.0
#define LEAST_SECONDS_BETWEEN_LOOKS 0.1

/* A primary that was replaced may go on answering, so the sentinels are asked without a reason. */
#define SENTINEL_SECONDS 2.0

struct redis_map {
    const redis_url *url;
    redis_tls *tls;
    atomic_bool doubted, is_cluster;

    pthread_mutex_t looking; /* guards these four, and must be held to change `layout` */
    double looked_at;
    size_t turn; /* whom to ask first */
    redis_layout draft;
    error fault;

    pthread_mutex_t lock;
    redis_layout layout;
    atomic_uint_fast64_t edition;
};

redis_map *redis_map_create(const redis_url *url, error *err) {
    redis_map *map = memory_zeroed(1, sizeof *map, err);
    if (!map)
        return NULL;
    map->url = url;
    map->doubted = true;
    map->looked_at = -INFINITY;
    pthread_mutex_init(&map->looking, NULL);
    pthread_mutex_init(&map->lock, NULL);
    map->tls = url->tls ? redis_tls_create(url, err) : NULL;
    if (map->tls || !url->tls)
        return map;
    redis_map_destroy(map);
    return NULL;
}

void redis_map_destroy(redis_map *map) {
    if (!map)
        return;
    redis_tls_destroy(map->tls);
    pthread_mutex_destroy(&map->looking);
    pthread_mutex_destroy(&map->lock);
    free(map->draft.nodes.items);
    free(map->layout.nodes.items);
    free(map);
}

redis_link redis_map_link(const redis_map *map, const redis_node *node) {
    return (redis_link){map->url, map->tls, &map->url->login, .node = *node};
}

void redis_map_doubt(redis_map *map, bool was_redirected) {
    if (was_redirected)
        atomic_store(&map->is_cluster, true);
    atomic_store(&map->doubted, true);
}

/* CRC-16/XMODEM of the key, or of what its first braces hold. */
unsigned redis_slot_of(span key) {
    const char *open = key.size > 0 ? memchr(key.data, '{', key.size) : NULL;
    const char *close = open ? memchr(open, '}', (size_t)(key.data + key.size - open)) : NULL;
    if (close && close > open + 1)
        key = (span){open + 1, (size_t)(close - open - 1)};
    unsigned crc = 0;
    for (size_t i = 0; i < key.size; i++) {
        unsigned x = ((crc >> 8) ^ (unsigned char)key.data[i]) & 0xff;
        x ^= x >> 4;
        crc = ((crc << 8) ^ (x << 12) ^ (x << 5) ^ x) & 0xffff;
    }
    return crc % REDIS_SLOTS;
}

static bool draft_node(redis_layout *draft, span host, long long port, size_t *number, error *err) {
    for (*number = 0; *number < draft->nodes.count; ++*number) {
        const network_address *known = &draft->nodes.items[*number].address;
        if (known->port == port && span_is(host, known->host))
            return true;
    }
    if (*number == MOST_REDIS_NODES)
        return fail(err, ERROR_UNAVAILABLE, "the cluster has more than %d shards",
                    MOST_REDIS_NODES);
    bool ok = array_reserve(&draft->nodes, *number + 1, err) &&
              redis_node_find(host, port, true, &draft->nodes.items[*number], err);
    draft->nodes.count += ok;
    return ok;
}

/* A node that does not know its own address announces none. */
static bool draft_slots(redis_layout *draft, const redisReply *ranges, const redis_node *asked,
                        error *err) {
    for (size_t i = 0, number; i < reply_count(ranges); i++) {
        const redisReply *range = reply_item(ranges, i), *primary = reply_item(range, 2);
        span host = reply_text(reply_item(primary, 0));
        if (!draft_node(draft, host.size > 0 ? host : span_of(asked->address.host),
                        reply_integer(reply_item(primary, 1)), &number, err))
            return false;
        long long slot = reply_integer(reply_item(range, 0));
        for (; slot >= 0 && slot < REDIS_SLOTS && slot <= reply_integer(reply_item(range, 1));
             slot++)
            draft->slots[slot] = (uint16_t)number;
    }
    return draft->nodes.count > 0 || fail(err, ERROR_UNAVAILABLE, "the cluster has no slots");
}

static bool draft_primary(redis_map *map, const redisReply *reply, error *err) {
    span host = reply_text(reply_item(reply, 0)), port = reply_text(reply_item(reply, 1));
    size_t number;
    if (!port.data)
        return fail(err, ERROR_UNAVAILABLE, "it knows no primary named \"%s\"",
                    span_printable(map->url->primary).text);
    return draft_node(&map->draft, host, strtoll(port.data, NULL, 10), &number, err);
}

static bool ask_node(redis_map *map, const redis_node *node, const atomic_bool *cancelled,
                     error *err) {
    const redis_url *url = map->url;
    bool is_sentinel = url->primary.size > 0;
    redis_link link = redis_map_link(map, node);
    link.login = is_sentinel ? &url->sentinel_login : link.login;
    redis_call call = is_sentinel ? REDIS_CALL("", span_of("SENTINEL"),
                                               span_of("get-master-addr-by-name"), url->primary)
                                  : REDIS_CALL("", span_of("CLUSTER"), span_of("SLOTS"));
    link_enqueue(&link, &call);
    links_exchange(&link, 1, (redis_patience){QUESTION_SECONDS, cancelled}, INFINITY);
    link_close(&link);
    if (!call.reply) {
        *err = link.fault;
        return false;
    }
    bool ok = reply_is_error(call.reply, "") ? fail(err, ERROR_UNAVAILABLE, "%.*s",
                                                    reply_error_size(call.reply), call.reply->str)
              : is_sentinel                  ? draft_primary(map, call.reply, err)
                                             : draft_slots(&map->draft, call.reply, node, err);
    freeReplyObject(call.reply);
    return ok || fail_at(err, "%s", link_name(&link).text);
}

/* The candidates are the seeds, and then a cluster's known nodes. */
static bool draft_from(redis_map *map, size_t candidate, const atomic_bool *cancelled, error *err) {
    const redis_url *url = map->url;
    map->draft.nodes.count = 0;
    memset(map->draft.slots, 0, sizeof map->draft.slots);
    if (candidate >= url->seed_count)
        return ask_node(map, &map->layout.nodes.items[candidate - url->seed_count], cancelled, err);
    const network_address *seed = &url->seeds[candidate];
    redis_node node;
    size_t number;
    if (url->primary.size == 0 && !atomic_load(&map->is_cluster))
        return draft_node(&map->draft, span_of(seed->host), seed->port, &number, err);
    return redis_node_find(span_of(seed->host), seed->port, true, &node, err) &&
           ask_node(map, &node, cancelled, err);
}

/* Only a sentinel that has answered is asked first again: a doubt may be the last one's fault. */
static bool draft_layout(redis_map *map, const atomic_bool *cancelled, error *err) {
    const redis_url *url = map->url;
    if (url->socket_path) {
        bool ok = array_reserve(&map->draft.nodes, 1, err);
        if (ok)
            map->draft.nodes.items[0] = (redis_node){0};
        map->draft.nodes.count = ok;
        return ok;
    }
    size_t count = url->seed_count + (atomic_load(&map->is_cluster) ? map->layout.nodes.count : 0);
    for (size_t tried = 0; tried < count; tried++, map->turn++) {
        if (draft_from(map, map->turn % count, cancelled, err)) {
            map->turn += url->primary.size == 0;
            return true;
        }
    }
    return false;
}

static bool copy_layout(redis_layout *to, const redis_layout *from) {
    error ignored; /* the old layout stays, and redirections correct it */
    if (!array_reserve(&to->nodes, from->nodes.count, &ignored))
        return false;
    to->nodes.count = from->nodes.count;
    memcpy(to->nodes.items, from->nodes.items, from->nodes.count * sizeof(redis_node));
    memcpy(to->slots, from->slots, sizeof to->slots);
    return true;
}

static void look(redis_map *map, const atomic_bool *cancelled) {
    double age = clock_seconds() - map->looked_at;
    bool is_due = map->url->primary.size > 0 && age > SENTINEL_SECONDS;
    if (age < LEAST_SECONDS_BETWEEN_LOOKS || !(atomic_exchange(&map->doubted, false) || is_due))
        return;
    bool ok = draft_layout(map, cancelled, &map->fault);
    pthread_mutex_lock(&map->lock);
    if (ok && copy_layout(&map->layout, &map->draft))
        atomic_fetch_add(&map->edition, 1);
    else
        atomic_store(&map->doubted, true);
    pthread_mutex_unlock(&map->lock);
    map->looked_at = clock_seconds();
}

/* While one thread looks, the others go on with what is known. */
bool redis_map_refresh(redis_map *map, const atomic_bool *cancelled, error *err) {
    if (atomic_load(&map->edition) == 0)
        pthread_mutex_lock(&map->looking);
    else if (pthread_mutex_trylock(&map->looking) != 0)
        return true;
    look(map, cancelled);
    bool is_known = atomic_load(&map->edition) > 0;
    if (!is_known)
        *err = map->fault;
    pthread_mutex_unlock(&map->looking);
    return is_known;
}

bool redis_map_copy_newer(redis_map *map, uint64_t *edition, redis_layout *layout) {
    if (atomic_load(&map->edition) == *edition)
        return false;
    pthread_mutex_lock(&map->lock);
    bool copied = copy_layout(layout, &map->layout);
    if (copied)
        *edition = atomic_load(&map->edition);
    pthread_mutex_unlock(&map->lock);
    return copied;
}
