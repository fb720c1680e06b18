#include "base/memory.h"

#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20 };

void memory_prefer_huge_pages(void *block, size_t bytes) {
    size_t lead = round_up((uintptr_t)block, HUGE_PAGE) - (uintptr_t)block;
    if (bytes >= lead + HUGE_PAGE)
        madvise((char *)block + lead, (bytes - lead) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
}

static void report_exhaustion(size_t count, size_t size, error *err) {
    error_set(err, ERROR_FAILED, "out of memory for %zu items of %zu bytes", count, size);
}

void *memory_zeroed(size_t count, size_t size, error *err) {
    void *block = calloc(size_max(count, 1), size_max(size, 1));
    if (block)
        memory_prefer_huge_pages(block, count * size);
    else
        report_exhaustion(count, size, err);
    return block;
}

bool memory_grow(void *items_address, size_t *capacity, size_t needed, size_t size, error *err) {
    void *items;
    memcpy(&items, items_address, sizeof items);
    if (items && needed <= *capacity)
        return true;
    size_t grown = size_max(size_max(needed, 8), *capacity * 2);
    items = reallocarray(items, grown, size);
    if (!items) {
        report_exhaustion(grown, size, err);
        return false;
    }
    memcpy(items_address, &items, sizeof items);
    *capacity = grown;
    return true;
}
