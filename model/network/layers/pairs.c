/* Dot products of the vectors that lie side by side in a row. A layer's `number` is their width. */
#include "model/network/layers/layers.h"

#include "model/network/views.h"

static void run(const layer *self, pass *p, view gradient, view out) {
    view x = value_of(p, self->input);
    p->device->pair_dot(p->stream,
                        &(pair_dot_args){.x = x.data,
                                         .x_stride = x.stride,
                                         .gradient = gradient.data,
                                         .gradient_stride = gradient.stride,
                                         .out = out.data,
                                         .out_stride = out.stride,
                                         .rows = x.rows,
                                         .fields = x.columns / self->number,
                                         .width = self->number,
                                         .each_pair = self->output.tensor != TENSOR_LOGIT,
                                         .accumulate = out.accumulate});
}

static void forward(const layer *self, pass *p) {
    run(self, p, (view){0}, claim_output(p, self->output));
}

static void backward(const layer *self, pass *p) {
    run(self, p, gradient_of(p, self->output), claim_input_gradient(p, self->input));
}

uint32_t shared_vector_width(network *n) {
    const feature_settings *first = NULL;
    for (size_t i = 0; i < n->settings->fields.count; i++) {
        const feature_settings *f = n->settings->fields.items[i];
        if (f->width > 0 && !first)
            first = f;
        if (f->width > 0 && f->width != first->width)
            wiring_fails(n,
                         "%s multiplies vectors with one another, but the dim of %s is %u and that "
                         "of %s is %u; give them one dim, or use wide_deep, din or dcn_v2",
                         architecture_names[n->settings->model.type], first->name, first->width,
                         f->name, f->width);
    }
    return first ? first->width : n->settings->model.dim;
}

static void add_pairs(network *n, slice input, uint32_t width, slice output) {
    static const layer_kind kind = {forward, backward};
    if (input.width > width)
        add_layer(n, (layer){.kind = &kind,
                             .input = input,
                             .output = output,
                             .number = width,
                             .is_in_lookup = output.tensor == TENSOR_LOGIT});
}

void add_pair_sum(network *n, slice input, uint32_t width) {
    assert(input.tensor == n->vectors && input.first == 0);
    n->paired = input.width / width;
    n->pair_width = width;
    add_pairs(n, input, width, LOGIT);
}

void add_pair_products(network *n, slice input, uint32_t width, slice output) {
    const uint64_t *names = column_names(n, input);
    for (size_t i = width, pair = 0; names && i < input.width; i += width)
        for (size_t j = 0; j < i; j += width)
            name_columns(n, slice_part(output, (uint32_t)pair++, 1), names[i] + names[j]);
    add_pairs(n, input, width, output);
}
