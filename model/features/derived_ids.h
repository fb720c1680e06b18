/* Ids that are worked out rather than given. Stored rows go by them, so they may never change. */
#pragma once

#include "base/random.h"
#include "model/settings/features.h"

/* Without boundaries, the id is the float's sign, exponent and first bit of fraction. That gives
 * two buckets for each doubling. */
static inline uint64_t bucket_id(const feature_settings *f, float x) {
    if (f->boundaries.count == 0)
        return x == 0.0f ? 0 : bits_of_float(x) >> 22;
    size_t low = 0, high = f->boundaries.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if ((float)f->boundaries.items[middle] <= x)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Beside its bucket_id, `transform: auto` gives an id for each factor of four, which learns sooner.
 * Both kinds lie above every bucket_id. */
enum { FIRST_COARSE_BUCKET = 1 << 16, MISSING_BUCKET = 1 << 17, MOST_BUCKET_IDS = 2 };

static inline uint64_t coarse_bucket_id(float x) {
    return FIRST_COARSE_BUCKET + (x == 0.0f ? 0 : bits_of_float(x) >> 24);
}

/* Holds the place of a missing value in histories that are scored together: the hash of no text. */
#define GAP_ID 0x2d06800538d394c2ULL

enum { EMPTY_CROSS = 1 };

/* The cross so far, with one more id. */
static inline uint64_t crossed_id(uint64_t cross, uint64_t id) {
    return hash_mix(hash_mix(cross) + id);
}

static inline uint64_t hashed_id(uint64_t id, uint32_t hash_size) {
    return hash_mix(id) % hash_size;
}
