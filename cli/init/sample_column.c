#include "cli/init/sample_column.h"

#include "base/hash.h"

#include <assert.h>

bool sample_column_fill(sample_column *c, size_t rows, error *err) {
    if (!array_reserve(&c->by_row, rows + 1, err) || !array_reserve(&c->cells, 1, err))
        return false;
    if (c->cells.count == 0)
        c->cells.items[c->cells.count++] = (sample_cell){0};
    for (; c->by_row.count < rows; c->cells.items[EMPTY_CELL].rows++)
        c->by_row.items[c->by_row.count++] = EMPTY_CELL;
    return true;
}

/* Where the cell with this hash is, or would go. */
static uint32_t *find_slot(const sample_column *c, uint64_t hash) {
    assert(c->cells.count < c->slot_count);
    for (size_t at = hash;; at++) {
        uint32_t *slot = &c->slots[at & (c->slot_count - 1)];
        if (*slot == EMPTY_CELL || c->cells.items[*slot].hash == hash)
            return slot;
    }
}

static bool make_room(sample_column *c, error *err) {
    if (2 * c->cells.count < c->slot_count)
        return true;
    size_t count = power_of_two_from(4 * c->cells.count);
    uint32_t *slots = memory_zeroed(count, sizeof *slots, err);
    if (!slots)
        return false;
    free(c->slots);
    c->slots = slots;
    c->slot_count = count;
    for (uint32_t i = EMPTY_CELL + 1; i < c->cells.count; i++)
        *find_slot(c, c->cells.items[i].hash) = i;
    return true;
}

/* The values and their text share one block, since a history has many short ones. */
static token *copy_values(const token *values, size_t count, arena *memory, error *err) {
    size_t size = count * sizeof *values;
    for (size_t i = 0; i < count; i++)
        size += values[i].size;
    token *copies = arena_allocate(memory, size, 1, err);
    if (!copies)
        return NULL;
    char *text = (char *)(copies + count);
    for (size_t i = 0; i < count; text += values[i++].size) {
        copies[i] = (token){text, values[i].size, values[i].origin};
        if (values[i].size > 0)
            memcpy(text, values[i].data, values[i].size);
    }
    return copies;
}

static bool find_cell(sample_column *c, const token *values, uint32_t count, arena *memory,
                      uint32_t *place, error *err) {
    uint64_t hash = 0;
    for (size_t i = 0; i < count; i++)
        hash = hash_mix(hash + hash_bytes(values[i].data, values[i].size));
    if (!make_room(c, err))
        return false;
    uint32_t *slot = find_slot(c, hash);
    if (*slot == EMPTY_CELL) {
        token *copies = copy_values(values, count, memory, err);
        if (!copies || !array_reserve(&c->cells, c->cells.count + 1, err))
            return false;
        *slot = (uint32_t)c->cells.count;
        c->cells.items[c->cells.count++] = (sample_cell){copies, count, 0, hash};
    }
    *place = *slot;
    return true;
}

static bool is_empty(const named_row *row, const named_cell *cell) {
    if (cell->count != 1)
        return cell->count == 0;
    token value = row->values.items[cell->first];
    return value.size == 0 ||
           (value.origin != TOKEN_TEXT && span_is_any_case(token_text(value), "nan"));
}

bool sample_column_add(sample_column *c, size_t number, const named_row *row,
                       const named_cell *cell, arena *memory, error *err) {
    c->is_list |= cell->shape == CELL_LIST || cell->shape == CELL_WEIGHTED || cell->count > 1;
    c->is_weighted |= cell->shape == CELL_WEIGHTED;
    c->is_text |= cell->shape == CELL_TEXT;
    c->is_nested |= cell->fault != NULL;
    c->is_number |= cell->is_number;
    for (size_t i = cell->first; !cell->fault && i < cell->first + cell->count; i++)
        sizes_add(&c->weights, cell->shape == CELL_WEIGHTED ? row->weights.items[i] : 1);
    if (c->by_row.count > number) {
        c->is_repeated = true;
        return true;
    }
    uint32_t place = EMPTY_CELL;
    if (!sample_column_fill(c, number, err) ||
        (!is_empty(row, cell) &&
         !find_cell(c, row->values.items + cell->first, cell->count, memory, &place, err)))
        return false;
    c->by_row.items[c->by_row.count++] = place;
    c->cells.items[place].rows++;
    return true;
}

size_t sample_column_bytes(const sample_column *c) {
    return c->cells.count * sizeof(sample_cell) + c->slot_count * sizeof *c->slots;
}

void sample_column_free(sample_column *c) {
    free(c->cells.items);
    free(c->by_row.items);
    free(c->slots);
}
