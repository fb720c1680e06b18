/* Heap memory whose failure is an error like any other. Release all of it with free(). */
#pragma once

#include "base/error.h"

#include <assert.h>
#include <stddef.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Zeroed, and never NULL for a count of 0. Large blocks cost nothing until they are touched. */
void *memory_zeroed(size_t count, size_t size, error *err);

/* Asks for huge pages under the part of a block that can have them. Tables that are read at random
 * otherwise spend more time on address translation than on the data. memory_zeroed does this. */
void memory_prefer_huge_pages(void *block, size_t bytes);

/* A growing array. All zeros is an empty one. */
#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        size_t count, capacity;                                                                    \
    }

/* Makes room for `needed` items in all, keeping those present. Afterwards `items` is not NULL. */
#define array_reserve(array, needed, err)                                                          \
    memory_grow(&(array)->items, &(array)->capacity, (needed), sizeof *(array)->items, (err))

bool memory_grow(void *items_address, size_t *capacity, size_t needed, size_t size, error *err);

static inline size_t size_min(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t size_max(size_t a, size_t b) {
    return a > b ? a : b;
}

static inline size_t divide_up(size_t value, size_t unit) {
    assert(unit > 0);
    return (value + unit - 1) / unit;
}

static inline size_t round_up(size_t value, size_t unit) {
    return divide_up(value, unit) * unit;
}

static inline size_t power_of_two_from(size_t least) {
    size_t power = 1;
    while (power < least)
        power *= 2;
    return power;
}
