/* An embedding row is a key, a few facts, and floats whose meaning only the model knows. */
#pragma once

#include "base/hash.h"
#include "kernels/formulas/row_index.h"

/* Every id is legal; none is kept back to mean "empty". */
typedef struct {
    uint64_t id;
    uint32_t table;
} row_key;

typedef struct {
    uint32_t count;      /* how often training has seen the id; stops at the type's limit */
    uint32_t trained_at; /* seconds since 1970 by the journal's clock; 0 offline */
} row_facts;
static_assert(sizeof(row_facts) == 8, "it is stored");

typedef struct {
    uint32_t tables;
    uint32_t floats; /* in each row */
} row_shape;

static inline bool row_key_equal(row_key a, row_key b) {
    return a.id == b.id && a.table == b.table;
}

static inline uint64_t row_key_hash(row_key key) {
    return index_hash(key.id, key.table);
}

/* Keys go by table, and then by unsigned id. */
static inline bool row_key_less(row_key a, row_key b) {
    return a.table != b.table ? a.table < b.table : a.id < b.id;
}

static inline row_key row_key_next(row_key key) {
    return (row_key){key.id + 1, key.table + (key.id == UINT64_MAX)};
}

typedef struct {
    row_key key;
    row_facts facts;
} listed_row;

/* A key to look up, and the answer. */
typedef struct {
    row_key key;
    float *values;
    bool found;
    row_facts facts;
} wanted_row;
