/* One server's address. */
#pragma once

#include "base/address.h"

typedef struct {
    network_address address; /* as it was given or announced */
    char number[64];         /* its host as an IP address, so that connecting never waits for DNS */
} redis_node;

/* Unless it `may_wait` for DNS, it takes only a host that is an IP address. */
bool redis_node_find(span host, long long port, bool may_wait, redis_node *node, error *err);

static inline bool redis_node_equal(const redis_node *a, const redis_node *b) {
    return a->address.port == b->address.port && strcmp(a->number, b->number) == 0;
}
