#include "ops/readers/block_builder.h"

#include "base/log.h"
#include "model/features/values.h"
#include "ops/readers/text/list_cell.h"

#include <inttypes.h>

typedef struct {
    ARRAY(token) tokens;
    ARRAY(uint32_t) lengths; /* only for a column with a separator */
    bool has_warned;
} column_store;

struct block_builder {
    const wanted_columns *wanted;
    column_store *stores; /* this and the next: one for each wanted column, and a spare */
    column *views;
    bool has_own_weights; /* they are in the spare store */
    arena text;
    ARRAY(uint64_t) lines;
};

block_builder *block_builder_create(const wanted_columns *wanted, error *err) {
    block_builder *b = memory_zeroed(1, sizeof *b, err);
    if (!b)
        return NULL;
    b->wanted = wanted;
    b->stores = memory_zeroed(wanted->count + 1, sizeof *b->stores, err);
    b->views = memory_zeroed(wanted->count + 1, sizeof *b->views, err);
    if (b->stores && b->views)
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
    }
    free(b->stores);
    free(b->views);
    arena_free(&b->text);
    free(b->lines.items);
    free(b);
}

void block_builder_clear(block_builder *b) {
    for (size_t i = 0; i <= b->wanted->count; i++)
        b->stores[i].tokens.count = b->stores[i].lengths.count = 0;
    b->lines.count = 0;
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

static void warn_of_printed_list(column_store *store, const wanted_column *use, span cell) {
    if (store->has_warned || !is_in_brackets(cell) ||
        !(memchr(cell.data, ',', cell.size) || memchr(cell.data, ' ', cell.size)))
        return;
    store->has_warned = true;
    log_warning("column %s: the brackets of \"%s\" are read as part of its ids (if it is a list, "
                "give the feature separator: \"" PRINTED_LIST "\")",
                use->name.data, span_printable(cell).text);
}

static bool add_split(column_store *store, const wanted_column *use, span cell, error *err) {
    size_t first = store->tokens.count;
    list_cell list = list_cell_of(cell, span_of(use->separator));
    if (!list.is_printed)
        warn_of_printed_list(store, use, cell);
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
    for (size_t i = 0; i < b->wanted->count; i++) {
        const wanted_column *use = &b->wanted->items[i];
        span cell = cells[positions[i]];
        if (!(use->separator ? add_split(&b->stores[i], use, cell, err)
                             : add_text(&b->stores[i], cell, err)))
            return false;
    }
    return end_row(b, line, err);
}

/* An id that came as a float becomes the integer that it stands for, since a message to a daemon
 * cannot mark a token as a float. One that is too large stays, for the encoder to refuse. */
static bool copy_token(block_builder *b, token *value, bool is_id, error *err) {
    column alone = {.kind = VALUES_TOKENS, .tokens = value, .count = 1};
    uint64_t id;
    bool present;
    if (!is_id || value->origin == TOKEN_TEXT || !value_as_id(&alone, 0, &id, &present, err)) {
        value->data = arena_copy(&b->text, (span){value->data, value->size}, err);
        return value->data != NULL;
    }
    const char *text = present ? arena_format(&b->text, err, "%" PRIu64, id) : "";
    *value = (token){text, text ? (uint32_t)strlen(text) : 0, TOKEN_TEXT};
    return text != NULL;
}

static bool add_cell(block_builder *b, column_store *store, const wanted_column *use,
                     const named_row *row, const named_cell *cell, error *err) {
    size_t first = store->tokens.count;
    for (uint32_t i = 0; cell && i < cell->count; i++) {
        token value = row->values.items[cell->first + i];
        if (!copy_token(b, &value, !use->is_numeric, err))
            return false;
        if (use->separator && cell->shape == CELL_TEXT)
            return add_split(store, use, (span){value.data, value.size}, err);
        if (value.size > 0 && !add_token(store, value, err))
            return false;
    }
    if (use->separator)
        return end_list(store, first, err);
    return store->tokens.count > first || add_text(store, span_of(""), err);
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
    return end_row(b, row->place, err);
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
                     .file = file,
                     .lines = rows > 0 ? b->lines.items + first : NULL};
}

const column *block_builder_column(const block_builder *b, size_t number) {
    return &b->views[number];
}
