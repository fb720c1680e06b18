/* One column of a sample. A cell is kept once, however many rows have it. */
#pragma once

#include "cli/readers/cells/named_row.h"

#include <math.h>

typedef struct {
    token *values;
    uint32_t count;
    uint32_t rows; /* that have it */
    uint64_t hash;
} sample_cell;

/* The sizes of some numbers. All zeros has seen none. */
typedef struct {
    double count, total, least, greatest;
} sizes;

static inline void sizes_add(sizes *s, double number) {
    double size = fabs(number);
    s->least = s->count++ > 0 ? fmin(s->least, size) : size;
    s->greatest = fmax(s->greatest, size);
    s->total += size;
}

/* The cell of a row that has no value. */
enum { EMPTY_CELL };

/* With `name` and `role` set and all else zeros, it is an empty one. */
typedef struct {
    span name;
    cell_role role;
    bool is_list;     /* by its format, or by having had several values */
    bool is_text;     /* a separator could split it */
    bool is_number;   /* its format says that it holds amounts */
    bool is_in_path;  /* it comes from the names of folders */
    bool is_weighted; /* its format gave its ids weights */
    bool is_repeated; /* a row has the name twice */
    bool is_nested;
    sizes weights; /* that its format gave its ids */
    ARRAY(sample_cell) cells;
    ARRAY(uint32_t) by_row; /* each row's place among the cells */
    uint32_t *slots;        /* the same places, by hash */
    size_t slot_count;
} sample_column;

/* Gives the rows before `rows` that lack a cell the empty one. */
bool sample_column_fill(sample_column *c, size_t rows, error *err);

/* Adds the cell of row `number`, counted from 0. Its text is copied into `memory`. */
bool sample_column_add(sample_column *c, size_t number, const named_row *row,
                       const named_cell *cell, arena *memory, error *err);

/* The memory of the cells and their index, without their text. */
size_t sample_column_bytes(const sample_column *c);

void sample_column_free(sample_column *c);

/* Empty unless the cell has exactly one value. */
static inline span cell_text(const sample_cell *cell) {
    return cell->count == 1 ? span_trim(token_text(cell->values[0])) : span_of("");
}

static inline const sample_cell *cells_end(const sample_column *c) {
    return c->cells.items + c->cells.count;
}

static inline const sample_cell *cell_in_row(const sample_column *c, size_t row) {
    return &c->cells.items[c->by_row.items[row]];
}

static inline size_t filled_rows(const sample_column *c) {
    return c->by_row.count - c->cells.items[EMPTY_CELL].rows;
}
