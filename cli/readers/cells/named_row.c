#include "cli/readers/cells/named_row.h"

#include <assert.h>
#include <float.h>
#include <math.h>
#include <stdio.h>

enum { LONGEST_NUMBER = 32 };

void named_row_clear(named_row *row) {
    row->cells.count = row->values.count = 0;
    row->is_event = row->weight_is_final = false;
    row->exported = (export_times){0};
    arena_reset(&row->memory);
}

void named_row_free(named_row *row) {
    free(row->cells.items);
    free(row->values.items);
    free(row->weights.items);
    arena_free(&row->memory);
}

named_cell *named_row_find(const named_row *row, const char *name) {
    for (size_t i = 0; i < row->cells.count; i++)
        if (span_is_any_case(span_trim(row->cells.items[i].name), name))
            return &row->cells.items[i];
    return NULL;
}

bool named_row_add_cell(named_row *row, named_cell cell, error *err) {
    if (!array_reserve(&row->cells, row->cells.count + 1, err))
        return false;
    cell.first = (uint32_t)row->values.count;
    row->cells.items[row->cells.count++] = cell;
    return true;
}

bool named_row_add_value(named_row *row, token value, error *err) {
    assert(row->cells.count > 0);
    if (!array_reserve(&row->values, row->values.count + 1, err))
        return false;
    row->values.items[row->values.count++] = value;
    row->cells.items[row->cells.count - 1].count++;
    return true;
}

bool named_row_add_weighted(named_row *row, token id, float weight, error *err) {
    if (!array_reserve(&row->weights, row->values.count + 1, err))
        return false;
    row->weights.items[row->values.count] = weight;
    return named_row_add_value(row, id, err);
}

bool named_row_add_text(named_row *row, span text, error *err) {
    return named_row_add_value(row, token_of(text), err);
}

bool named_row_add_single(named_row *row, named_cell cell, span text, error *err) {
    return named_row_add_cell(row, cell, err) && named_row_add_text(row, text, err);
}

bool named_row_add_id(named_row *row, span id, double weight, error *err) {
    assert(row->cells.count > 0);
    named_cell *cell = &row->cells.items[row->cells.count - 1];
    if (weight == 0)
        return true;
    if (weight != 1 && !isnan(weight))
        cell->shape = CELL_WEIGHTED;
    /* One that is too large for a float stays too large, for the encoder to refuse. */
    weight = isnan(weight) ? 1 : fmax(-FLT_MAX, fmin(weight, FLT_MAX));
    return named_row_add_weighted(row, token_of(id), (float)weight, err);
}

/* By hand, since snprintf would take most of the time that a record costs. */
bool named_row_add_integer(named_row *row, int64_t value, error *err) {
    char *text = arena_allocate(&row->memory, LONGEST_NUMBER, 1, err);
    if (!text)
        return false;
    char *end = text + LONGEST_NUMBER, *start = end;
    uint64_t rest = value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
    do
        *--start = (char)('0' + rest % 10);
    while ((rest /= 10) > 0);
    if (value < 0)
        *--start = '-';
    return named_row_add_text(row, (span){start, (size_t)(end - start)}, err);
}

bool named_row_add_real(named_row *row, double value, bool is_single, error *err) {
    if (value == floor(value) && fabs(value) < (is_single ? 0x1p24 : 0x1p53))
        return named_row_add_integer(row, (int64_t)value, err);
    char *text = arena_allocate(&row->memory, LONGEST_NUMBER, 1, err);
    if (!text)
        return false;
    /* The shortest text of a large whole number would spell another integer. Stored models hold
     * hashes of these very spellings, which differ from text_of_float's for subnormal numbers. */
    int digits = value == floor(value) ? DBL_DECIMAL_DIG : is_single ? FLT_DIG : DBL_DIG, size;
    do
        size = snprintf(text, LONGEST_NUMBER, "%.*g", digits++, value);
    while (isfinite(value) && (is_single ? strtof(text, NULL) : strtod(text, NULL)) != value);
    return named_row_add_value(
        row, (token){text, (uint32_t)size, is_single ? TOKEN_SINGLE : TOKEN_DOUBLE}, err);
}
