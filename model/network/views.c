#include "model/network/views.h"

#include <assert.h>

static view view_of(const pass *p, float *data, slice s) {
    const tensor *t = &p->network->tensors[s.tensor];
    assert(s.first + s.width <= t->width);
    return (view){data + s.first, t->width, p->sets[t->domain].count, s.width, .accumulate = false};
}

view value_of(const pass *p, slice s) {
    return view_of(p, p->values[s.tensor], s);
}

view gradient_of(const pass *p, slice s) {
    return view_of(p, p->gradients[s.tensor], s);
}

view claim_output(pass *p, slice s) {
    view out = value_of(p, s);
    if (s.tensor == TENSOR_LOGIT) {
        out.accumulate = p->has_logit;
        p->has_logit = true;
    }
    return out;
}

/* The first share of a gradient overwrites it. If that is of some columns only, all are cleared. */
view claim_input_gradient(pass *p, slice s) {
    uint32_t needed = p->network->tensors[s.tensor].gradient_width;
    view out = gradient_of(p, s);
    out.columns = needed > s.first ? (uint32_t)size_min(s.width, needed - s.first) : 0;
    if (out.columns == 0)
        return out;
    out.accumulate = p->has_gradient[s.tensor] || out.columns < needed;
    if (!p->has_gradient[s.tensor] && out.accumulate)
        MAP(p, MAP_ZERO, gradient_of(p, (slice){s.tensor, 0, needed}), {0});
    p->has_gradient[s.tensor] = true;
    return out;
}

view scratch_view(const pass *p, uint32_t rows, uint32_t columns) {
    return (view){p->scratch, columns, rows, columns, .accumulate = false};
}

view parameter_row(const pass *p, const parameter *vector) {
    return (view){(float *)pass_parameters(p) + vector->offset, 0, 1, vector->columns,
                  .accumulate = false};
}

void map_views(const pass *p, map_rule rule, view out, const view operands[MAP_OPERANDS]) {
    map_args args = {.rule = rule,
                     .out = out.data,
                     .out_stride = out.stride,
                     .rows = out.rows,
                     .columns = out.columns,
                     .accumulate = out.accumulate};
    for (size_t i = 0; i < MAP_OPERANDS; i++)
        args.in[i] = (operand){operands[i].data, operands[i].stride,
                               .one_column = operands[i].columns == 1 && out.columns > 1,
                               .rows = operands[i].picked};
    if (out.columns > 0)
        p->device->map(p->stream, &args);
}

void sum_into_gradient(const pass *p, const parameter *vector, view x, const float *y) {
    p->device->column_sum(p->stream, &(column_sum_args){.x = x.data,
                                                        .y = y,
                                                        .stride = x.stride,
                                                        .out = p->dense_gradient + vector->offset,
                                                        .rows = x.rows,
                                                        .columns = x.columns,
                                                        .accumulate = p->first_example > 0});
}

void take_rows(const pass *p, view out, const float *source, size_t stride, const uint32_t *from) {
    p->device->copy_rows(p->stream, &(copy_rows_args){.source = source,
                                                      .source_stride = stride,
                                                      .from = from,
                                                      .out = out.data,
                                                      .out_stride = out.stride,
                                                      .count = out.rows,
                                                      .width = out.columns});
}
