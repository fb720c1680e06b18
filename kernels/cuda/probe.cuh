/* Finding a key in the card's copy of the cache's index. */
#pragma once

#include "kernels/cuda/launch.cuh"

/* The key's slot, or NO_ROW. All of the bucket is loaded before any way is compared, so the thread
 * waits for memory once. */
static inline __device__ uint32_t find_slot(const index_bucket *buckets, index_shape index,
                                            uint64_t id, uint32_t table) {
    const index_bucket *b = buckets + index_bucket_number(index, index_hash(id, table));
    uint32_t slot = NO_ROW, wanted = table + 1;
#pragma unroll
    for (unsigned way = 0; way < INDEX_WAYS; way += 4) {
        ulonglong2 first = __ldg(reinterpret_cast<const ulonglong2 *>(b->ids + way));
        ulonglong2 second = __ldg(reinterpret_cast<const ulonglong2 *>(b->ids + way + 2));
        uint4 tables = __ldg(reinterpret_cast<const uint4 *>(b->tables + way));
        uint4 slots = __ldg(reinterpret_cast<const uint4 *>(b->slots + way));
        slot = first.x == id && tables.x == wanted ? slots.x : slot;
        slot = first.y == id && tables.y == wanted ? slots.y : slot;
        slot = second.x == id && tables.z == wanted ? slots.z : slot;
        slot = second.y == id && tables.w == wanted ? slots.w : slot;
    }
    return slot;
}
