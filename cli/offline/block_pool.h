/* Makes one block of what each rank has read from its own files, the same on all of them. */
#pragma once

#include "base/team.h"
#include "model/features/batch.h"

typedef ARRAY(uint64_t) group_list;

/* All zeros is ready for use. */
typedef struct {
    ARRAY(bool) has_ended; /* by rank */
    unsigned ended_count;
    uint32_t own_first; /* where this rank's examples are in the last block */
    parcels out, in;
} block_pool;

void block_pool_free(block_pool *p);

/* How many of a block's examples this rank is to read. */
uint32_t block_pool_quota(const block_pool *p, const team *ranks, uint32_t most);

/* block_pool_join takes the block of this rank, and leaves that of all ranks in its place. */
typedef struct {
    batch *examples;
    group_list *groups; /* or NULL */
    uint64_t bad_rows;
    bool has_ended;
} pooled_block;

bool block_pool_join(block_pool *p, const team *ranks, pooled_block *block, error *err);
