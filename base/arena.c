#include "base/arena.h"

#include "base/memory.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>

enum { FIRST_BLOCK_SIZE = 4096 };

/* The newest block is first in the list, and the largest. */
typedef struct arena_block {
    struct arena_block *next;
    size_t size, used;
    alignas(max_align_t) char bytes[];
} arena_block;

static bool add_block(arena *a, size_t least, error *err) {
    size_t size = size_max(least, a->blocks ? a->blocks->size * 2 : FIRST_BLOCK_SIZE);
    arena_block *block = memory_zeroed(1, sizeof *block + size, err);
    if (!block)
        return false;
    block->next = a->blocks;
    block->size = size;
    a->blocks = block;
    return true;
}

void *arena_allocate(arena *a, size_t count, size_t size, error *err) {
    size_t limit = a->limit ? a->limit : SIZE_MAX / 4;
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > limit || a->used > limit - bytes) {
        error_set(err, ERROR_INVALID, "the input needs more than %zu bytes of memory", limit);
        return NULL;
    }
    bytes = round_up(bytes, alignof(max_align_t));
    if ((!a->blocks || a->blocks->size - a->blocks->used < bytes) && !add_block(a, bytes, err))
        return NULL;
    void *start = a->blocks->bytes + a->blocks->used;
    a->blocks->used += bytes;
    a->used += bytes;
    return memset(start, 0, bytes);
}

void *arena_make_room(arena *a, void *items, size_t count, size_t size, error *err) {
    if ((count & (count - 1)) != 0)
        return items;
    void *larger = arena_allocate(a, size_max(2 * count, 1), size, err);
    return larger && count > 0 ? memcpy(larger, items, count * size) : larger;
}

char *arena_copy(arena *a, span text, error *err) {
    char *copy = arena_allocate(a, text.size + 1, 1, err);
    if (copy && text.size > 0)
        memcpy(copy, text.data, text.size);
    return copy;
}

char *arena_format(arena *a, error *err, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = arena_allocate(a, size, 1, err);
    if (!text)
        return NULL;
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

static void free_blocks(arena_block *block) {
    while (block) {
        arena_block *next = block->next;
        free(block);
        block = next;
    }
}

void arena_reset(arena *a) {
    a->used = 0;
    if (!a->blocks)
        return;
    free_blocks(a->blocks->next);
    a->blocks->next = NULL;
    a->blocks->used = 0;
}

void arena_free(arena *a) {
    free_blocks(a->blocks);
    a->blocks = NULL;
    a->used = 0;
}
