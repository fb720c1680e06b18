/* DCNv2 (Wang et al., 2021): cross layers, c = x (W c + b) + c, beside or under a perceptron. */
#include "model/network/architectures/architectures.h"

#include "model/network/layers/layers.h"

static slice add_cross_layer(network *n, const char *name, slice x, slice crossed, uint32_t rank) {
    slice input = crossed;
    if (rank > 0) {
        input = add_tensor_beside(n, x, rank);
        add_linear(n, (linear_options){name_within(name, "down").text, crossed, .output = input});
    }
    slice factor = add_tensor_like(n, x);
    add_linear(n, (linear_options){name, input, factor, .bias = true});
    return add_multiply_add(n, x, factor, crossed);
}

void wire_dcn_v2(network *n, const network_settings *settings) {
    slice x = add_embedding(n), crossed = x;
    for (uint32_t i = 0; i < settings->cross_layers; i++)
        crossed =
            add_cross_layer(n, name_numbered("cross", i).text, x, crossed, settings->cross_rank);
    if (settings->structure == STRUCTURE_STACKED) {
        add_perceptron(n, crossed);
        return;
    }
    add_linear(n, (linear_options){"cross.out", crossed, LOGIT, .start = START_OUTER});
    if (settings->hidden.count > 0)
        add_perceptron(n, x);
}
