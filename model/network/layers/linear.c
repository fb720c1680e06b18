/* y = activation(x W' + b). */
#include "model/network/layers/layers.h"

#include "model/network/layers/linear.h"

static matrix matrix_of(view v) {
    return (matrix){v.data, v.rows, v.columns, v.stride, .transposed = false};
}

static matrix transposed(matrix m) {
    return (matrix){m.data, m.columns, m.rows, m.stride, .transposed = true};
}

/* W's first columns. */
static matrix weights_of(const layer *self, const pass *p, uint32_t columns) {
    const parameter *w = self->weight;
    return (matrix){pass_parameters(p) + w->offset, w->rows, columns, .stride = w->columns};
}

static matrix packed(const layer *self, const pass *p, matrix b) {
    return p->device->pack(p->stream, b, product_precision(self, p->mode.precision), p->packing);
}

static gemm_args product(const pass *p, matrix a, matrix b, view out) {
    return (gemm_args){.a = a,
                       .b = b,
                       .start = out.accumulate ? out.data : NULL,
                       .start_stride = out.stride,
                       .out = out.data,
                       .out_stride = out.stride,
                       .scratch = p->scratch};
}

/* The weights are packed once a step for scoring; training packs any that differ from those. */
static matrix packed_stretch(const layer *self, const pass *p, uint32_t number) {
    if (!p->mode.trained && p->mode.precision == p->weights->pool->precision)
        return p->weights->packed[self - p->network->layers][number];
    product_plan plan = product_plan_of(p->network, self, p->mode.precision);
    return pack_stretch(p->stream, pass_parameters(p), self, plan.stretches[number], p->packing);
}

void multiply_stretch(const layer *owner, const pass *p, uint32_t number, stretch_views v) {
    v.x.rows = v.out.rows;
    gemm_args args = product(p, matrix_of(v.x), packed_stretch(owner, p, number), v.out);
    args.start = v.start.data;
    args.start_stride = v.start.stride;
    args.activation = v.activation;
    p->device->gemm(p->stream, &args);
}

static bool is_once(const pass *p, slice s) {
    return p->shared_offsets && p->network->tensors[s.tensor].once;
}

static void spread_first_row(const pass *p, view x) {
    view first = {x.data, 0, 1, x.columns, .accumulate = false};
    MAP(p, MAP_COPY,
        ((view){x.data + x.stride, x.stride, x.rows - 1, x.columns, .accumulate = false}), first);
}

/* Shared context is multiplied once, and each candidate's sums start from that one row. */
static void forward(const layer *self, pass *p) {
    product_plan plan = product_plan_of(p->network, self, p->mode.precision);
    view x = value_of(p, self->input), y = claim_output(p, self->output);
    view context = {p->spare_row, 0, 1, y.columns, .accumulate = false};
    view start = self->bias ? parameter_row(p, self->bias) : y.accumulate ? y : (view){0};
    if (is_once(p, self->output))
        x.rows = y.rows = 1;
    else if (is_once(p, self->input))
        spread_first_row(p, x);
    for (uint32_t i = 0; i < plan.count; i++) {
        product_stretch s = plan.stretches[i];
        view out = s.of_context && p->shared_offsets ? context : y;
        activation_kind activation = i + 1 == plan.count ? self->activation : ACTIVATION_NONE;
        multiply_stretch(self, p, i,
                         (stretch_views){view_part(x, s.first, s.width), start, out, activation});
        start = out;
    }
}

/* dW = dy' x, and db = the column sums of dy. */
static void backward_to_parameters(const layer *self, pass *p, view dy) {
    const parameter *w = self->weight;
    view dw = {p->dense_gradient + w->offset, w->columns, w->rows, w->columns,
               .accumulate = p->first_example > 0};
    matrix x = packed(self, p, matrix_of(value_of(p, self->input)));
    gemm_args args = product(p, transposed(matrix_of(dy)), x, dw);
    p->device->gemm(p->stream, &args);
    if (self->bias)
        sum_into_gradient(p, self->bias, dy, NULL);
}

/* dx = dy W, for the columns of x that need it. */
static void backward_to_input(const layer *self, pass *p, view dy) {
    view dx = claim_input_gradient(p, self->input);
    if (dx.columns == 0)
        return;
    gemm_args args =
        product(p, matrix_of(dy), packed(self, p, weights_of(self, p, dx.columns)), dx);
    p->device->gemm(p->stream, &args);
}

void linear_backward(const layer *self, pass *p) {
    view dy = gradient_of(p, self->output);
    if (self->activation == ACTIVATION_RELU)
        MAP(p, MAP_RELU_GRADIENT, dy, dy, value_of(p, self->output));
    backward_to_parameters(self, p, dy);
    backward_to_input(self, p, dy);
}

static float start_range(start_kind start, slice input) {
    /* The inner gain is He's, the root of 6, which keeps a signal's size through ReLU. */
    static const float gains[] = {
        [START_INNER] = 2.4494898f, [START_OUTER] = 5, [START_NARROW] = 1};
    return start == START_AT_ZERO ? 0.0f : gains[start] / sqrtf((float)input.width);
}

/* A number may be far larger than a vector's values, so its weights start narrow. */
static narrow_columns numbers_among(const network *n, slice input) {
    const tensor *t = &n->tensors[input.tensor];
    float range = start_range(START_NARROW, input);
    if (input.tensor == TENSOR_NUMBERS)
        return (narrow_columns){0, input.width, range};
    return (narrow_columns){t->numbers_first, t->numbers_width, range};
}

void add_linear(network *n, linear_options options) {
    static const layer_kind kind = {forward, linear_backward};
    parameter weight = {.rows = options.output.width,
                        .columns = options.input.width,
                        .range = start_range(options.start, options.input),
                        .numbers = numbers_among(n, options.input),
                        .row_names = column_names(n, options.output),
                        .column_names = column_names(n, options.input)};
    parameter bias = {
        .columns = weight.rows, .start = options.bias_start, .column_names = weight.row_names};
    layer added = {&kind, options.input, .output = options.output,
                   .activation = options.activation};
    added.weight = add_parameter(n, options.name, "weight", weight);
    if (options.bias)
        added.bias = add_parameter(n, options.name, "bias", bias);
    add_layer(n, added);
}
