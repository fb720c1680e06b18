/* Hashes. All but `hash_entropy` reach stored weights or files, so their values may never change.
 */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t low, high;
} hash128;

/* XXH3-64 with seed 0. */
uint64_t hash_bytes(const void *data, size_t size);

/* XXH3-128. */
hash128 hash_bytes_128(const void *data, size_t size, uint64_t seed);

/* XXH3-64 with seed 0 of the first `size` bytes of a file. */
bool hash_file(int descriptor, uint64_t size, uint64_t *hash, error *err);

/* SplitMix64's output function: a bijection that spreads every bit. */
static inline uint64_t hash_mix(uint64_t x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9ULL;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebULL;
    return x ^ (x >> 31);
}

/* The random word at `position` of the sequence `seed`. No state, so no order to depend on. */
static inline uint64_t hash_at(uint64_t seed, uint64_t position) {
    return hash_mix(seed + (position + 1) * 0x9e3779b97f4a7c15ULL);
}

/* The same as a number in [0, 1). */
static inline float hash_uniform(uint64_t seed, uint64_t position) {
    return (float)(hash_at(seed, position) >> 40) * 0x1p-24f;
}

/* A word that differs at each call and in each process, for names. */
uint64_t hash_entropy(void);
