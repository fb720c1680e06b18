#include "cli/readers/cells/block_builder.h"

#include "cli/readers/cells/column_store.h"
#include "cli/readers/text/list_cell.h"
#include "model/features/values.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>

typedef struct {
    column_store values;
    value_rules rules; /* only for a column of ids */
    bool splits_cells; /* the encoder does not, under the first value rules */
} block_column;

struct block_builder {
    const wanted_columns *wanted;
    block_column *stores; /* as `views`: one for each wanted column, and a spare */
    column *views;
    bool has_own_weights; /* events brought weights, which are in the spare store */
    arena text;
    ARRAY(uint64_t) lines;
    ARRAY(bool) weight_is_final; /* one for each row, or none */
    export_times exported;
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
    for (size_t i = 0; b->stores && i <= b->wanted->count; i++)
        column_store_free(&b->stores[i].values);
    free(b->stores);
    free(b->views);
    arena_free(&b->text);
    free(b->lines.items);
    free(b->weight_is_final.items);
    free(b);
}

static void keep_rows(block_builder *b, size_t rows) {
    for (size_t i = 0; i <= b->wanted->count; i++)
        column_store_keep(&b->stores[i].values, rows);
    b->lines.count = rows;
    b->weight_is_final.count = size_min(b->weight_is_final.count, rows);
}

void block_builder_clear(block_builder *b) {
    keep_rows(b, 0);
    b->exported = (export_times){0};
    b->has_own_weights = false;
    arena_reset(&b->text);
}

uint64_t block_builder_drop_last(block_builder *b) {
    assert(b->lines.count > 0);
    keep_rows(b, b->lines.count - 1);
    return b->lines.items[b->lines.count];
}

static bool add_split(column_store *store, const wanted_column *use, span cell, error *err) {
    size_t first = store->tokens.count;
    list_cell list = list_cell_of(cell, span_of(use->separator));
    for (span value; (value = list_cell_take(&list)).size > 0;)
        if (!column_store_add_weighted(store, token_of(value), 1.0f, err))
            return false;
    return column_store_end_list(store, first, err);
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
        column_store *store = &b->stores[i].values;
        if (!(b->stores[i].splits_cells ? add_split(store, use, cell, err)
                                        : column_store_add(store, token_of(cell), err)))
            return false;
    }
    return end_row(b, line, err);
}

typedef struct {
    bool is_valid, present;
    uint64_t id;
} read_id;

static read_id read_as_id(const value_rules *rules, token value) {
    column alone = column_of_token(&value);
    read_id read = {0};
    error ignored;
    read.is_valid = value_as_id(rules, &alone, 0, &read.id, &read.present, &ignored);
    return read;
}

/* A message to a daemon cannot say that a token was a float, so an id that came as a float becomes
 * text. It keeps its spelling if that gives the same id, since the column may also weigh other ids.
 * Otherwise it becomes the integer that it stands for. A float that is too large for an id stays,
 * for the encoder to refuse. */
static token float_as_text(const value_rules *rules, token value, printable *room) {
    token text = token_of(token_text(value));
    read_id given = read_as_id(rules, value), spelt = read_as_id(rules, text);
    if (!given.is_valid)
        return value;
    if (spelt.is_valid && spelt.present == given.present && spelt.id == given.id)
        return text;
    snprintf(room->text, sizeof room->text, "%" PRId64, (int64_t)given.id);
    return token_of(span_of(given.present ? room->text : ""));
}

static bool copy_token(block_builder *b, token *value, const value_rules *of_ids, error *err) {
    printable room;
    if (of_ids && value->origin != TOKEN_TEXT)
        *value = float_as_text(of_ids, *value, &room);
    value->data = arena_copy(&b->text, token_text(*value), err);
    return value->data != NULL;
}

static bool add_cell(block_builder *b, block_column *to, const wanted_column *use,
                     const named_row *row, const named_cell *cell, error *err) {
    column_store *store = &to->values;
    size_t first = store->tokens.count;
    for (uint32_t i = 0; cell && i < cell->count; i++) {
        token value = row->values.items[cell->first + i];
        float weight = cell->shape == CELL_WEIGHTED ? row->weights.items[cell->first + i] : 1.0f;
        if (!copy_token(b, &value, use->ids_of ? &to->rules : NULL, err))
            return false;
        if (use->separator && to->splits_cells && cell->shape == CELL_TEXT)
            return add_split(store, use, token_text(value), err);
        if (!column_store_add_weighted(store, value, weight, err))
            return false;
    }
    if (use->separator)
        return column_store_end_list(store, first, err);
    return store->tokens.count > first ||
           column_store_add_weighted(store, token_of(span_of("")), 1.0f, err);
}

static bool note_export(block_builder *b, bool weight_is_final, export_times times, error *err) {
    b->exported = export_times_joined(b->exported, times);
    if (!weight_is_final && b->weight_is_final.count == 0)
        return true;
    if (!array_reserve(&b->weight_is_final, b->lines.count + 1, err))
        return false;
    while (b->weight_is_final.count < b->lines.count)
        b->weight_is_final.items[b->weight_is_final.count++] = false;
    b->weight_is_final.items[b->weight_is_final.count++] = weight_is_final;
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
    return note_export(b, row->weight_is_final, row->exported, err) && end_row(b, row->place, err);
}

static bool repeat_cell(column_store *store, column cell, arena *copies, error *err) {
    size_t first = store->tokens.count;
    for (size_t i = 0; i < cell.count; i++) {
        token value = cell.tokens[i];
        if (copies)
            value.data = arena_copy(copies, token_text(value), err);
        if ((copies && !value.data) ||
            !column_store_add_weighted(store, value, cell.id_weights ? cell.id_weights[i] : 1, err))
            return false;
    }
    return !cell.lengths || column_store_end_list(store, first, err);
}

static bool repeat_row(block_builder *b, const block_builder *from, uint32_t row, arena *copies,
                       error *err) {
    assert(from != b && from->wanted == b->wanted && row < from->lines.count);
    for (size_t i = 0; i <= b->wanted->count; i++)
        if (!repeat_cell(&b->stores[i].values,
                         column_store_view(&from->stores[i].values, (span){0}, row, 1), copies,
                         err))
            return false;
    b->has_own_weights |= from->has_own_weights;
    bool is_final = from->weight_is_final.count > 0 && from->weight_is_final.items[row];
    return note_export(b, is_final, from->exported, err) && end_row(b, from->lines.items[row], err);
}

bool block_builder_copy_row(block_builder *b, const block_builder *from, uint32_t row, error *err) {
    return repeat_row(b, from, row, &b->text, err);
}

static token *last_label(const block_builder *b) {
    assert(b->wanted->labelled && b->lines.count > 0);
    return &b->stores[b->wanted->feature_count].values.tokens.items[b->lines.count - 1];
}

bool block_builder_add_example(block_builder *b, const block_builder *from, uint32_t row,
                               bool is_click, error *err) {
    if (!repeat_row(b, from, row, NULL, err))
        return false;
    *last_label(b) = token_of(span_of(is_click ? "1" : "0"));
    return true;
}

span block_builder_last_label(const block_builder *b) {
    return token_text(*last_label(b));
}

size_t block_builder_held(const block_builder *b) {
    return b->text.used;
}

uint32_t block_builder_rows(const block_builder *b) {
    return (uint32_t)b->lines.count;
}

columns block_builder_view(block_builder *b, uint32_t first, uint32_t rows, const char *file) {
    assert((size_t)first + rows <= b->lines.count);
    const wanted_columns *w = b->wanted;
    for (size_t i = 0; i < w->count; i++)
        b->views[i] = column_store_view(&b->stores[i].values, w->items[i].name, first, rows);
    const column *weights = w->has_weight ? &b->views[w->feature_count + 1] : NULL;
    if (b->has_own_weights) {
        b->views[w->count] =
            column_store_view(&b->stores[w->count].values, span_of("weight"), first, rows);
        weights = &b->views[w->count];
    }
    return (columns){.count = rows,
                     .features = b->views,
                     .feature_count = w->feature_count,
                     .labels = w->labelled ? &b->views[w->feature_count] : NULL,
                     .weights = weights,
                     .weight_is_final =
                         b->weight_is_final.count > 0 ? b->weight_is_final.items + first : NULL,
                     .exported = b->exported,
                     .file = file,
                     .lines = rows > 0 ? b->lines.items + first : NULL};
}

const column *block_builder_column(const block_builder *b, size_t number) {
    assert(number < b->wanted->count);
    return &b->views[number];
}
