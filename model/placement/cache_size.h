/* What `runtime.cache_size: auto` comes to on a card. */
#pragma once

#include "model/network/network.h"

/* A version that learns also keeps itself as it was loaded, with a cache this much smaller. */
enum { CACHE_TO_FROZEN_CACHE = 8 };

/* What is there for the models of one process. */
typedef struct {
    size_t card_bytes; /* that were free before the first was opened */
    size_t free_now;   /* on the card */
    size_t host_bytes; /* that the process may use */
    unsigned lanes;    /* of a daemon, which needs room for two versions; 0 offline */
} model_room;

/* The machine's memory, or its cgroup's limit if that is less. */
size_t host_memory_bytes(void);

/* The most lanes that a version may have on a card with so much free. */
unsigned lanes_within(size_t card_bytes);

/* An estimate of the least that a process needs, with room for a daemon's loads. `lanes` is as in
 * model_room, and `cache_bytes` is 0 for a cache that sizes itself. */
size_t card_bytes_needed(unsigned lanes, size_t cache_bytes, const network *n, size_t row_bytes);

/* Each version stays within its own half of the room, so any two fit, and within what is free. */
size_t cache_size_within(model_room room, const network *n, size_t row_bytes);
