/* What follows a product in a hidden layer: ReLU, PReLU or Dice, and dropout. */
#include "model/network/layers/layers.h"

#include "model/network/views.h"

#define STARTING_SLOPE 0.25f

static void relu_forward(const layer *self, pass *p) {
    view values = value_of(p, self->output);
    MAP(p, MAP_RELU, values, values);
}

static void relu_backward(const layer *self, pass *p) {
    view dy = gradient_of(p, self->output);
    MAP(p, MAP_RELU_GRADIENT, dy, dy, value_of(p, self->output));
}

/* Dice's second input is its first, normalised. A gated layer keeps its gate. */
static bool is_dice(const layer *self) {
    return self->second_input.width > 0;
}

static view running_row(const layer *self, const pass *p, size_t which) {
    return (view){p->weights->values + self->running[which].offset, 0, 1,
                  .columns = self->input.width};
}

/* Scoring keeps nothing for a backward, so one operation does all. */
static void score_dice(const layer *self, pass *p) {
    view inverse = {p->spare_row, 0, 1, .columns = self->input.width};
    MAP(p, MAP_INVERSE_DEVIATION, inverse, running_row(self, p, RUNNING_VARIANCE));
    MAP(p, MAP_DICE, claim_output(p, self->output), value_of(p, self->input),
        running_row(self, p, RUNNING_MEAN), inverse, parameter_row(p, self->scale));
}

static void gated_forward(const layer *self, pass *p) {
    if (is_dice(self) && !p->mode.training) {
        score_dice(self, p);
        return;
    }
    view x = value_of(p, self->input), gate = claim_output(p, self->kept);
    if (is_dice(self))
        MAP(p, MAP_SIGMOID, gate, value_of(p, self->second_input));
    else
        MAP(p, MAP_STEP, gate, x);
    MAP(p, MAP_GATED, claim_output(p, self->output), x, gate, parameter_row(p, self->scale));
}

static void gated_backward(const layer *self, pass *p) {
    view x = value_of(p, self->input), gate = value_of(p, self->kept);
    view dy = gradient_of(p, self->output), slope = parameter_row(p, self->scale);
    view shares = scratch_view(p, x.rows, x.columns);
    MAP(p, MAP_GATED_SLOPE_GRADIENT, shares, x, gate, dy);
    sum_into_gradient(p, self->scale, shares, NULL);
    if (is_dice(self))
        MAP(p, MAP_GATED_LOGIT_GRADIENT, claim_input_gradient(p, self->second_input), x, gate,
            slope, dy);
    MAP(p, MAP_GATED, claim_input_gradient(p, self->input), dy, gate, slope);
}

slice add_units(network *n, const char *name, slice input, unit_kind kind) {
    static const layer_kind relu = {relu_forward, relu_backward};
    static const layer_kind gated = {gated_forward, gated_backward};
    if (kind == UNIT_RELU) {
        add_layer(n, (layer){.kind = &relu, .output = input});
        return input;
    }
    layer added = {&gated, input, .output = add_tensor_like(n, input)};
    if (kind == UNIT_DICE) {
        const layer *norm = add_training_normalization(n, name_within(name, "dice").text, input);
        added.second_input = norm->output;
        added.running = norm->running;
    }
    added.kept = add_tensor_like(n, input);
    n->tensors[added.kept.tensor].gradient_width = 0;
    n->tensors[added.kept.tensor].only_in_training = kind == UNIT_DICE;
    added.scale = add_parameter(n, name, "slope",
                                (parameter){.columns = input.width, .start = STARTING_SLOPE});
    add_layer(n, added);
    return added.output;
}

/* A unit's fate hangs on its place in the whole batch, and so not on the micro-batches. */
static void drop(const layer *self, const pass *p, view values) {
    map_rule rule = {MAP_DROPOUT, p->mode.drop_rate, hash_at(p->mode.drop_seed, self->number),
                     .first_position = (uint64_t)p->first_example * values.columns};
    if (rule.drop_rate > 0.0f)
        map_views(p, rule, values, (const view[MAP_OPERANDS]){values});
}

static void dropout_forward(const layer *self, pass *p) {
    drop(self, p, value_of(p, self->output));
}

static void dropout_backward(const layer *self, pass *p) {
    drop(self, p, gradient_of(p, self->output));
}

void add_dropout(network *n, slice values, uint32_t number) {
    static const layer_kind kind = {dropout_forward, dropout_backward};
    add_layer(n, (layer){.kind = &kind, .output = values, .number = number});
}
