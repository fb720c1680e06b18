/* One column of a block that is being built. It borrows the text of its tokens. */
#pragma once

#include "base/memory.h"
#include "model/features/columns.h"

/* All zeros is an empty one. Either each of its rows is one token, or each is ended as a list. */
typedef struct {
    ARRAY(token) tokens;
    ARRAY(uint32_t) lengths; /* by row, as `starts`; only for lists */
    ARRAY(size_t) starts;
    ARRAY(float) id_weights; /* one for each token, or none */
} column_store;

void column_store_free(column_store *store);

/* Keeps only the first `rows` rows. */
void column_store_keep(column_store *store, size_t rows);

static inline bool column_store_add(column_store *store, token value, error *err) {
    if (store->tokens.count == store->tokens.capacity &&
        !array_reserve(&store->tokens, store->tokens.count + 1, err))
        return false;
    store->tokens.items[store->tokens.count++] = value;
    return true;
}

/* A store that has weights must get each token through this. */
bool column_store_add_weighted(column_store *store, token value, float weight, error *err);

/* The row's list is the tokens from `first` on. */
bool column_store_end_list(column_store *store, size_t first, error *err);

/* Valid until the store changes. */
column column_store_view(const column_store *store, span name, uint32_t first, uint32_t rows);
