/* How layers reach a pass's matrices, and the operations that most of them share. */
#pragma once

#include "model/network/pass.h"

#include <assert.h>

/* A matrix in device memory. As an operand, one column or a stride of 0 is repeated as needed. */
typedef struct {
    float *data;
    size_t stride;
    uint32_t rows, columns;
    bool accumulate;        /* whoever writes it must add to an earlier share */
    const uint32_t *picked; /* only for an operand of MAP: which of these rows each row reads */
} view;

view value_of(const pass *p, slice s);
view gradient_of(const pass *p, slice s);

/* Where to write. Of the values, only the logit has several shares. An input's gradient has only
 * the columns that need one, which may be none. */
view claim_output(pass *p, slice s);
view claim_input_gradient(pass *p, slice s);

/* Room for a dense matrix no larger than a tensor, until the next user. */
view scratch_view(const pass *p, uint32_t rows, uint32_t columns);

/* A vector parameter, as a row to repeat. */
view parameter_row(const pass *p, const parameter *vector);

static inline view view_part(view v, uint32_t first, uint32_t columns) {
    assert(first + columns <= v.columns);
    return (view){v.data + first, v.stride, v.rows, columns, v.accumulate, v.picked};
}

static inline view picked_rows(view v, const uint32_t *rows) {
    v.picked = rows;
    return v;
}

static inline view adding_to(view v) {
    v.accumulate = true;
    return v;
}

void map_views(const pass *p, map_rule rule, view out, const view operands[MAP_OPERANDS]);
#define MAP(p, formula, out, ...)                                                                  \
    map_views((p), (map_rule){.kind = (formula)}, (out), (const view[MAP_OPERANDS]){__VA_ARGS__})

/* Gives a vector parameter the part's gradient: the column sums of x, times `y` unless NULL. */
void sum_into_gradient(const pass *p, const parameter *vector, view x, const float *y);

/* Row i of `out` = row from[i] of `source`. */
void take_rows(const pass *p, view out, const float *source, size_t stride, const uint32_t *from);
