/* Hashes. All but hash_entropy reach stored weights or files, so their values may never change. */
#pragma once

#include "base/error.h"
#include "base/random.h"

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

/* A word that differs at each call and in each process, for names. */
uint64_t hash_entropy(void);
