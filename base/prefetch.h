/* Asking for memory before it is needed. Nothing is read, so any address will do. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { CACHE_LINE = 64 };

/* Unlike arithmetic on the pointer, this may leave its array. */
static inline const char *address_beyond(const void *base, size_t bytes) {
    return (const char *)((uintptr_t)base + bytes); /* NOLINT(performance-no-int-to-ptr) */
}

/* Without the asm, GCC takes a function that only prefetches to do nothing, and drops its calls. */
static inline void prefetch(const void *address) {
    __builtin_prefetch(address);
    __asm__ volatile("");
}

/* Into the level 2 cache only, for what would crowd the first until its turn. */
static inline void prefetch_far(const void *address) {
    __builtin_prefetch(address, 0, 2);
}

/* Every line that the bytes touch, of which there is at least one. */
static inline void prefetch_bytes(const void *first, size_t bytes) {
    for (size_t at = 0; at + 1 < bytes; at += CACHE_LINE)
        prefetch(address_beyond(first, at));
    prefetch(address_beyond(first, bytes - 1));
}
