/* Which nodes Redis has, and which of them holds a key. All clients of a process share one map. It
 * begins as a single Redis or the sentinels' primary, and becomes a cluster's when a node first
 * redirects, so a single Redis is never asked about clusters. Any thread may call these. */
#pragma once

#include "base/memory.h"
#include "daemon/net/redis/link.h"

enum { REDIS_SLOTS = 16384 };

typedef struct {
    ARRAY(redis_node) nodes;
    uint16_t slots[REDIS_SLOTS]; /* the node of each slot */
} redis_layout;

typedef struct redis_map redis_map;

/* Borrows the URL, and connects to nothing. */
redis_map *redis_map_create(const redis_url *url, error *err);
void redis_map_destroy(redis_map *map);

/* A closed link to a node. */
redis_link redis_map_link(const redis_map *map, const redis_node *node);

/* Has the next refresh look again. */
void redis_map_doubt(redis_map *map, bool was_redirected);

/* Looks again if there is a reason to, which may wait for DNS and for nodes. Fails only if no node
 * is known afterwards. */
bool redis_map_refresh(redis_map *map, const atomic_bool *cancelled, error *err);

/* Copies the layout if it is newer than `*edition`, which starts at 0. */
bool redis_map_copy_newer(redis_map *map, uint64_t *edition, redis_layout *layout);

unsigned redis_slot_of(span key);
