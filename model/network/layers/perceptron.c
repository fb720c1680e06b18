/* Hidden layers, one on top of the other. */
#include "model/network/layers/layers.h"

/* Normalising would cancel a bias, and a plain ReLU is fused into the product. */
static slice add_hidden(network *n, const char *name, slice input, uint32_t width, start_kind start,
                        stack_options options) {
    bool fused = options.units == UNIT_RELU && !options.batch_norm;
    slice values = add_tensor_beside(n, input, width);
    n->tensors[values.tensor].once = options.of_context;
    add_linear(n, (linear_options){name, input, values, fused ? ACTIVATION_RELU : ACTIVATION_NONE,
                                   .bias = !options.batch_norm, .start = start});
    if (options.batch_norm)
        values = add_batch_norm(n, name_within(name, "norm").text, values);
    return fused ? values : add_units(n, name, values, options.units);
}

/* Layers that read dropped units start narrow. Wide ones would magnify the noise of dropping,
 * layer by layer, until it hides the inputs. */
static bool drops_units(const network *n) {
    return n->settings->model.dropout > 0;
}

slice add_stack(network *n, slice input, stack_options options) {
    start_kind inner = options.dropout && drops_units(n) ? START_NARROW : START_INNER;
    for (uint32_t i = 0; i < options.widths.count; i++) {
        input = add_hidden(n, name_numbered(options.name, i).text, input, options.widths.items[i],
                           i == 0 ? START_OUTER : inner, options);
        if (options.dropout)
            add_dropout(n, input, i);
    }
    return input;
}

/* Call before the perceptron's layers are added. They are the network's last. */
static void plan_fusing(network *n, slice input) {
    static_assert((int)MOST_HIDDEN <= MOST_PERCEPTRON_LAYERS, "a card takes any perceptron");
    const network_settings *settings = &n->settings->model;
    if (settings->activation != UNIT_RELU || settings->batch_norm)
        return;
    n->perceptron_layer = n->layer_count;
    n->perceptron = (perceptron_shape){(uint32_t)settings->hidden.count, .widths = {input.width}};
    for (size_t i = 0; i < settings->hidden.count; i++)
        n->perceptron.widths[i + 1] = settings->hidden.items[i];
}

/* Dropout's rate may change under existing weights, so its layers are always there. */
void add_perceptron(network *n, slice input) {
    const network_settings *settings = &n->settings->model;
    plan_fusing(n, input);
    slice last = add_stack(n, input,
                           (stack_options){"deep", settings->hidden, settings->activation,
                                           settings->batch_norm, .dropout = true});
    /* Normalised units are large from the first step on. */
    start_kind start = settings->batch_norm || drops_units(n) ? START_NARROW : START_OUTER;
    add_linear(n, (linear_options){"deep.out", last, LOGIT, .start = start});
}
