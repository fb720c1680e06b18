#include "ops/readers/block_builder.h"

#include "model/features/values.h"
#include "ops/readers/text/list_cell.h"

#include <inttypes.h>

typedef struct {
    ARRAY(token) tokens;
    ARRAY(uint32_t) lengths; /* none if each row has one token */
    ARRAY(float) id_weights; /* one for each token, or none */
    value_rules rules;       /* only for a column of ids */
    bool splits_cells;       /* the encoder does not, under the first value rules */
} column_store;

struct block_builder {
    const wanted_columns *wanted;
    column_store *stores; /* this and the next: one for each wanted column, and a spare */
    column *views;
    bool has_own_weights; /* they are in the spare store */
    arena text;
    ARRAY(uint64_t) lines;
    ARRAY(bool) weight_is_final; /* one for each row, or none */
    uint64_t until;
};

static bool prepare_stores(block_builder *b, error *err) {
    const data_settings *data = &b->wanted->settings->data;
    for (size_t i = 0; i < b->wanted->count; i++) {
        const feature_settings *f = b->wanted->items[i].ids_of;
        b->stores[i].splits_cells = f && f->separator && data->value_rules == FIRST_VALUE_RULES;
        if (f && !value_rules_init(&b->stores[i].rules, data, f, err))
            return false;
    }
    return true;
}

block_builder *block_builder_create(const wanted_columns *wanted, error *err) {
    block_builder *b = memory_zeroed(1, sizeof *b, err);
    if (!b)
        return NULL;
    b->wanted = wanted;
    b->stores = memory_zeroed(wanted->count + 1, sizeof *b->stores, err);
    b->views = memory_zeroed(wanted->count + 1, sizeof *b->views, err);
    if (b->stores && b->views && prepare_stores(b, err))
        return b;
    block_builder_destroy(b);
    return NULL;
}

void block_builder_destroy(block_builder *b) {
    if (!b)
        return;
    for (size_t i = 0; b->stores && i <= b->wanted->count; i++) {
        free(b->stores[i].tokens.items);
        free(b->stores[i].lengths.items);
        free(b->stores[i].id_weights.items);
    }
    free(b->stores);
    free(b->views);
    arena_free(&b->text);
    free(b->lines.items);
    free(b->weight_is_final.items);
    free(b);
}

void block_builder_clear(block_builder *b) {
    for (size_t i = 0; i <= b->wanted->count; i++)
        b->stores[i].tokens.count = b->stores[i].lengths.count = b->stores[i].id_weights.count = 0;
    b->lines.count = b->weight_is_final.count = 0;
    b->until = 0;
    b->has_own_weights = false;
    arena_reset(&b->text);
}

static inline bool add_token(column_store *store, token value, error *err) {
    if (store->tokens.count == store->tokens.capacity &&
        !array_reserve(&store->tokens, store->tokens.count + 1, err))
        return false;
    store->tokens.items[store->tokens.count++] = value;
    return true;
}

static inline bool add_text(column_store *store, span text, error *err) {
    return add_token(store, (token){text.data, (uint32_t)text.size, TOKEN_TEXT}, err);
}

/* The row's list is the tokens from `first` on. */
static bool end_list(column_store *store, size_t first, error *err) {
    if (!array_reserve(&store->lengths, store->lengths.count + 1, err))
        return false;
    store->lengths.items[store->lengths.count++] = (uint32_t)(store->tokens.count - first);
    return true;
}

static bool add_split(column_store *store, const wanted_column *use, span cell, error *err) {
    size_t first = store->tokens.count;
    list_cell list = list_cell_of(cell, span_of(use->separator));
    for (span value; (value = list_cell_take(&list)).size > 0;)
        if (!add_text(store, value, err))
            return false;
    return end_list(store, first, err);
}

static bool end_row(block_builder *b, uint64_t line, error *err) {
    if (!array_reserve(&b->lines, b->lines.count + 1, err))
        return false;
    b->lines.items[b->lines.count++] = line;
    return true;
}

bool block_builder_add(block_builder *b, const span *cells, const size_t *positions, uint64_t line,
                       error *err) {
    if (b->wanted->has_some_in_path)
        positions = b->wanted->positions;
    for (size_t i = 0; i < b->wanted->count; i++) {
        const wanted_column *use = &b->wanted->items[i];
        span cell = positions[i] == NOT_IN_FILE ? use->path_value : cells[positions[i]];
        column_store *store = &b->stores[i];
        if (!(store->splits_cells ? add_split(store, use, cell, err) : add_text(store, cell, err)))
            return false;
    }
    return end_row(b, line, err);
}

/* An id that came as a float becomes the integer that it stands for, since a message to a daemon
 * cannot mark a token as a float. One that is too large stays, for the encoder to refuse. */
static bool copy_token(block_builder *b, token *value, const value_rules *of_ids, error *err) {
    column alone = {.kind = VALUES_TOKENS, .tokens = value, .count = 1};
    uint64_t id;
    bool present;
    if (!of_ids || value->origin == TOKEN_TEXT ||
        !value_as_id(of_ids, &alone, 0, &id, &present, err)) {
        value->data = arena_copy(&b->text, (span){value->data, value->size}, err);
        return value->data != NULL;
    }
    const char *text = present ? arena_format(&b->text, err, "%" PRIu64, id) : "";
    *value = (token){text, text ? (uint32_t)strlen(text) : 0, TOKEN_TEXT};
    return text != NULL;
}

/* Gives all tokens so far a weight. */
static bool fill_id_weights(column_store *store, error *err) {
    if (!array_reserve(&store->id_weights, store->tokens.count, err))
        return false;
    while (store->id_weights.count < store->tokens.count)
        store->id_weights.items[store->id_weights.count++] = 1.0f;
    return true;
}

static bool weigh_last_token(column_store *store, float weight, error *err) {
    if (!fill_id_weights(store, err))
        return false;
    store->id_weights.items[store->tokens.count - 1] = weight;
    return true;
}

static bool add_values(block_builder *b, column_store *store, const wanted_column *use,
                       const named_row *row, const named_cell *cell, error *err) {
    size_t first = store->tokens.count;
    for (uint32_t i = 0; cell && i < cell->count; i++) {
        token value = row->values.items[cell->first + i];
        float weight = cell->shape == CELL_WEIGHTED ? row->weights.items[cell->first + i] : 1.0f;
        if (!copy_token(b, &value, use->ids_of ? &store->rules : NULL, err))
            return false;
        if (store->splits_cells && cell->shape == CELL_TEXT)
            return add_split(store, use, token_text(value), err);
        if (!add_token(store, value, err) ||
            (weight != 1.0f && !weigh_last_token(store, weight, err)))
            return false;
    }
    if (use->separator)
        return end_list(store, first, err);
    return store->tokens.count > first || add_text(store, span_of(""), err);
}

static bool add_cell(block_builder *b, column_store *store, const wanted_column *use,
                     const named_row *row, const named_cell *cell, error *err) {
    return add_values(b, store, use, row, cell, err) &&
           (store->id_weights.count == 0 || fill_id_weights(store, err));
}

static bool note_export(block_builder *b, const named_row *row, error *err) {
    b->until = size_max(b->until, row->until);
    if (!row->weight_is_final && b->weight_is_final.count == 0)
        return true;
    if (!array_reserve(&b->weight_is_final, b->lines.count + 1, err))
        return false;
    while (b->weight_is_final.count < b->lines.count)
        b->weight_is_final.items[b->weight_is_final.count++] = false;
    b->weight_is_final.items[b->weight_is_final.count++] = row->weight_is_final;
    return true;
}

bool block_builder_add_named(block_builder *b, const named_row *row,
                             const named_cell *const *chosen, error *err) {
    static const wanted_column own_weight = {.is_numeric = true};
    size_t count = b->wanted->count;
    for (size_t i = 0; i <= count; i++)
        if (!add_cell(b, &b->stores[i], i < count ? &b->wanted->items[i] : &own_weight, row,
                      chosen[i], err))
            return false;
    b->has_own_weights |= chosen[count] != NULL;
    return note_export(b, row, err) && end_row(b, row->place, err);
}

size_t block_builder_held(const block_builder *b) {
    return b->text.used;
}

uint32_t block_builder_rows(const block_builder *b) {
    return (uint32_t)b->lines.count;
}

static size_t sum(const uint32_t *lengths, uint32_t count) {
    size_t total = 0;
    for (uint32_t i = 0; i < count; i++)
        total += lengths[i];
    return total;
}

static column view_store(const column_store *store, span name, uint32_t first, uint32_t rows) {
    column view = {.name = name, .kind = VALUES_TOKENS, .count = rows};
    size_t start = first;
    if (store->lengths.count > 0) {
        view.lengths = store->lengths.items + first;
        view.length_count = rows;
        view.count = sum(view.lengths, rows);
        start = sum(store->lengths.items, first);
    }
    view.tokens = view.count > 0 ? store->tokens.items + start : NULL;
    view.id_weights = store->id_weights.count > 0 ? store->id_weights.items + start : NULL;
    return view;
}

columns block_builder_view(block_builder *b, uint32_t first, uint32_t rows, const char *file) {
    const wanted_columns *w = b->wanted;
    for (size_t i = 0; i < w->count; i++)
        b->views[i] = view_store(&b->stores[i], w->items[i].name, first, rows);
    const column *weights = w->has_weight ? &b->views[w->feature_count + 1] : NULL;
    if (b->has_own_weights) {
        b->views[w->count] = view_store(&b->stores[w->count], span_of("weight"), first, rows);
        weights = &b->views[w->count];
    }
    return (columns){.rows = rows,
                     .features = b->views,
                     .feature_count = w->feature_count,
                     .labels = w->labelled ? &b->views[w->feature_count] : NULL,
                     .weights = weights,
                     .weight_is_final =
                         b->weight_is_final.count > 0 ? b->weight_is_final.items + first : NULL,
                     .until = b->until,
                     .file = file,
                     .lines = rows > 0 ? b->lines.items + first : NULL};
}

const column *block_builder_column(const block_builder *b, size_t number) {
    return &b->views[number];
}
