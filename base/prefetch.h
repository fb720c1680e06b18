/* Asking for memory before it is needed. Nothing is read, so any address will do. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { CACHE_LINE = 64 };

/* A prefetch holds up the processor until its page is found, and only those that are close together
 * in the program look for their pages at once. So scattered memory is asked for in bursts of so
 * many items, one burst ahead of its use: twice as fast as asking for one item in each round. */
enum { PREFETCH_BURST = 32 };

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
    __asm__ volatile("");
}

/* Also takes the line away from other cores. GCC would use x86's instruction only with a flag. */
static inline void prefetch_to_write(const void *address) {
#ifdef __x86_64__
    __asm__ volatile("prefetchw (%0)" : : "r"(address));
#else
    __builtin_prefetch(address, 1);
    __asm__ volatile("");
#endif
}

/* The lines of an item's first 256 bytes; the processor follows a longer one by itself. */
static inline void prefetch_bytes(const void *first, size_t bytes) {
    size_t last = bytes < 256 ? bytes - 1 : 255;
    for (size_t at = 0; at < last; at += CACHE_LINE)
        prefetch_far(address_beyond(first, at));
    prefetch_far(address_beyond(first, last));
}
