/* Sorting many row keys, as a commit has to. */
#pragma once

#include "cache/row.h"

typedef struct {
    uint64_t id;
    uint32_t table, number;
} numbered_row_key;

/* By table and then id. `spare` has room for as many. Returns the one that has the result. */
numbered_row_key *key_sort(numbered_row_key *keys, numbered_row_key *spare, size_t count);
