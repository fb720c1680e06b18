/* Hashes. Those named after XXH3 reach stored weights or files, so their values never change. */
#pragma once

#include "base/error.h"
#include "base/random.h"
#include "base/span.h"

#include <assert.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t low, high;
} hash128;
static_assert(sizeof(hash128) == 16, "it is stored");

/* XXH3-64 with seed 0. */
uint64_t hash_bytes(const void *data, size_t size);

/* XXH3-128. */
hash128 hash_bytes_128(const void *data, size_t size, uint64_t seed);

/* XXH3-64 with seed 0 of the first `size` bytes of a file. */
bool hash_file(int descriptor, uint64_t size, uint64_t *hash, error *err);

/* For tables of names in memory: names that differ only in ASCII case have the same hash. */
static inline uint64_t hash_any_case(span name) {
    uint64_t sum = 0;
    for (size_t i = 0; i < name.size; i++)
        sum = sum * 131 + ((unsigned char)name.data[i] | 0x20);
    return hash_mix(sum);
}

/* A word that differs at each call and in each process, for names. */
uint64_t hash_entropy(void);
