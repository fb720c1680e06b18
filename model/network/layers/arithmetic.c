/* Layers without parameters that work element by element. */
#include "model/network/layers/layers.h"

#include "model/network/views.h"

static void copy_forward(const layer *self, pass *p) {
    MAP(p, MAP_COPY, claim_output(p, self->output), value_of(p, self->input));
}

static void copy_backward(const layer *self, pass *p) {
    MAP(p, MAP_COPY, claim_input_gradient(p, self->input), gradient_of(p, self->output));
}

void add_copy(network *n, slice input, slice output) {
    static const layer_kind kind = {copy_forward, copy_backward};
    add_layer(n, (layer){.kind = &kind, .input = input, .output = output});
}

static void multiply_forward(const layer *self, pass *p) {
    MAP(p, MAP_MULTIPLY, claim_output(p, self->output), value_of(p, self->input),
        value_of(p, self->second_input));
}

static void multiply_backward(const layer *self, pass *p) {
    view dy = gradient_of(p, self->output);
    MAP(p, MAP_MULTIPLY, claim_input_gradient(p, self->input), dy, value_of(p, self->second_input));
    MAP(p, MAP_MULTIPLY, claim_input_gradient(p, self->second_input), dy, value_of(p, self->input));
}

void add_multiply(network *n, slice first, slice second, slice output) {
    static const layer_kind kind = {multiply_forward, multiply_backward};
    add_layer(n, (layer){&kind, first, second, .output = output});
}

/* The inputs are the factors, and `kept` is what is carried. */
static void multiply_add_forward(const layer *self, pass *p) {
    MAP(p, MAP_MULTIPLY_ADD, claim_output(p, self->output), value_of(p, self->input),
        value_of(p, self->second_input), value_of(p, self->kept));
}

static void multiply_add_backward(const layer *self, pass *p) {
    multiply_backward(self, p);
    MAP(p, MAP_COPY, claim_input_gradient(p, self->kept), gradient_of(p, self->output));
}

slice add_multiply_add(network *n, slice first, slice factor, slice carried) {
    static const layer_kind kind = {multiply_add_forward, multiply_add_backward};
    slice output = add_tensor_like(n, first);
    add_layer(n, (layer){&kind, first, factor, output, .kept = carried});
    return output;
}
