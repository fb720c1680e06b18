/* Brings rows into the cache ahead of the requests for them. */
#pragma once

#include "cache/row_tiers.h"

typedef struct cache_filler cache_filler;

enum { MOST_KEYS_TO_FILL = 4096 };

cache_filler *cache_filler_create(row_tiers *tiers, error *err);
void cache_filler_destroy(cache_filler *f);

/* Offers the cache the rows of up to MOST_KEYS_TO_FILL distinct keys. */
bool cache_filler_offer(cache_filler *f, const row_key *keys, size_t count, error *err);
