/* An arena: many allocations, released together. All zeros is an empty one with no limit. */
#pragma once

#include "base/error.h"
#include "base/span.h"

typedef struct arena {
    struct arena_block *blocks;
    size_t used;  /* bytes handed out since the last reset */
    size_t limit; /* of `used`; 0 for none. Passing it is ERROR_INVALID: the input is too large. */
} arena;

/* Zeroed and aligned for any type. Valid until the next reset. */
void *arena_allocate(arena *a, size_t count, size_t size, error *err);

/* For a list that began empty and grows only by this: gives `items`, or a copy, with room for one
 * more. Room doubles, so the count tells when. */
void *arena_make_room(arena *a, void *items, size_t count, size_t size, error *err);

/* A copy with a terminating NUL. */
char *arena_copy(arena *a, span text, error *err);

char *arena_format(arena *a, error *err, const char *format, ...) PRINTF_LIKE(3);

/* Forgets every allocation but keeps the largest block, so steady use stops allocating. */
void arena_reset(arena *a);

void arena_free(arena *a);
