#include "cli/readers/cells/column_store.h"

#include <assert.h>

void column_store_free(column_store *store) {
    free(store->tokens.items);
    free(store->lengths.items);
    free(store->starts.items);
    free(store->id_weights.items);
}

static size_t start_of(const column_store *store, size_t row) {
    if (store->starts.count == 0)
        return size_min(row, store->tokens.count);
    return row < store->starts.count ? store->starts.items[row] : store->tokens.count;
}

void column_store_keep(column_store *store, size_t rows) {
    store->tokens.count = start_of(store, rows);
    store->lengths.count = store->starts.count = size_min(store->starts.count, rows);
    store->id_weights.count = size_min(store->id_weights.count, store->tokens.count);
}

bool column_store_add_weighted(column_store *store, token value, float weight, error *err) {
    if (weight == 1.0f && store->id_weights.count == 0)
        return column_store_add(store, value, err);
    if (!array_reserve(&store->id_weights, store->tokens.count + 1, err))
        return false;
    while (store->id_weights.count < store->tokens.count)
        store->id_weights.items[store->id_weights.count++] = 1.0f;
    store->id_weights.items[store->id_weights.count++] = weight;
    return column_store_add(store, value, err);
}

bool column_store_end_list(column_store *store, size_t first, error *err) {
    assert(first <= store->tokens.count);
    if (!array_reserve(&store->lengths, store->lengths.count + 1, err) ||
        !array_reserve(&store->starts, store->starts.count + 1, err))
        return false;
    store->lengths.items[store->lengths.count++] = (uint32_t)(store->tokens.count - first);
    store->starts.items[store->starts.count++] = first;
    return true;
}

column column_store_view(const column_store *store, span name, uint32_t first, uint32_t rows) {
    assert(store->lengths.count == 0 || (size_t)first + rows <= store->lengths.count);
    assert(store->id_weights.count == 0 || store->id_weights.count == store->tokens.count);
    size_t start = start_of(store, first), count = start_of(store, (size_t)first + rows) - start;
    bool has_lists = store->lengths.count > 0;
    return (column){.name = name,
                    .kind = VALUES_TOKENS,
                    .tokens = count > 0 ? store->tokens.items + start : NULL,
                    .count = count,
                    .lengths = has_lists ? store->lengths.items + first : NULL,
                    .length_count = has_lists ? rows : 0,
                    .id_weights =
                        store->id_weights.count > 0 ? store->id_weights.items + start : NULL};
}
