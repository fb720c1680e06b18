/* Normalisation over fixed groups of rows, and the scale and shift that follow it. */
#include "model/network/layers/layers.h"

#include "model/network/views.h"

static void normalize(const layer *self, pass *p, view x, const float *gradient, view out) {
    normalize_args args = {.x = x.data,
                           .gradient = gradient,
                           .out = out.data,
                           .rows = x.rows,
                           .columns = x.columns,
                           .accumulate = out.accumulate,
                           .running = p->weights->values + self->running->offset};
    if (p->mode.training) {
        args.groups = p->sets[p->network->tensors[self->input.tensor].domain].groups;
        args.group_count = p->group_count;
        args.statistics = p->values[self->kept.tensor];
        args.next_running = p->mode.next_values + self->running->offset;
        args.memory = p->mode.running_memory;
        args.not_finite = p->mode.not_finite;
    }
    p->device->normalize(p->stream, &args);
}

static void normalize_forward(const layer *self, pass *p) {
    normalize(self, p, value_of(p, self->input), NULL, claim_output(p, self->output));
}

static void training_forward(const layer *self, pass *p) {
    if (p->mode.training)
        normalize_forward(self, p);
}

static void normalize_backward(const layer *self, pass *p) {
    normalize(self, p, value_of(p, self->output), gradient_of(p, self->output).data,
              claim_input_gradient(p, self->input));
}

/* In the order of RUNNING_MEAN and the others. */
static const parameter *add_running(network *n, const char *name, uint32_t width) {
    const parameter *first = add_statistic(n, name, "running_mean", (parameter){.columns = width});
    add_statistic(n, name, "running_var",
                  (parameter){.columns = width, .start = 1.0f, .never_negative = true});
    add_statistic(n, name, "running_groups", (parameter){.columns = width, .never_negative = true});
    return first;
}

static const layer *add_normalization(network *n, const layer_kind *kind, const char *name,
                                      slice input) {
    layer added = {kind, input, .output = add_tensor_like(n, input)};
    added.kept = add_tensor(n, (tensor){.width = GROUP_STATISTICS * input.width, .by_group = true});
    added.running = add_running(n, name, input.width);
    n->normalizes = true;
    add_layer(n, added);
    return &n->layers[n->layer_count - 1];
}

const layer *add_training_normalization(network *n, const char *name, slice input) {
    static const layer_kind kind = {training_forward, normalize_backward};
    const layer *added = add_normalization(n, &kind, name, input);
    n->tensors[added->output.tensor].only_in_training = true;
    return added;
}

static void scale_forward(const layer *self, pass *p) {
    MAP(p, MAP_MULTIPLY_ADD, claim_output(p, self->output), value_of(p, self->input),
        parameter_row(p, self->scale), parameter_row(p, self->bias));
}

static void scale_backward(const layer *self, pass *p) {
    view dy = gradient_of(p, self->output);
    sum_into_gradient(p, self->scale, dy, value_of(p, self->input).data);
    sum_into_gradient(p, self->bias, dy, NULL);
    MAP(p, MAP_MULTIPLY, claim_input_gradient(p, self->input), dy, parameter_row(p, self->scale));
}

slice add_batch_norm(network *n, const char *name, slice input) {
    static const layer_kind kind = {scale_forward, scale_backward};
    static const layer_kind normalizing = {normalize_forward, normalize_backward};
    layer added = {&kind, .input = add_normalization(n, &normalizing, name, input)->output};
    added.output = add_tensor_like(n, input);
    added.scale = add_parameter(n, name, "weight", (parameter){.columns = input.width, .start = 1});
    added.bias = add_parameter(n, name, "bias", (parameter){.columns = input.width});
    add_layer(n, added);
    return added.output;
}
