/* DLRM (Naumov et al., 2019): the numbers become one more vector, and a perceptron reads that and
 * the dot product of each pair of vectors. */
#include "model/network/architectures/architectures.h"

#include "model/network/layers/layers.h"

/* No feature has this name, so its columns are never taken for a feature's. */
#define BOTTOM_COLUMNS ""

static void add_bottom(network *n, const network_settings *settings, slice output) {
    slice hidden = add_stack(n, deep_numbers(n),
                             (stack_options){.name = "bottom",
                                             .widths = settings->bottom,
                                             .units = UNIT_RELU,
                                             .of_context = deep_numbers_are_context(n)});
    add_linear(n, (linear_options){name_numbered("bottom", settings->bottom.count).text, hidden,
                                   output, ACTIVATION_RELU, .bias = true});
}

void wire_dlrm(network *n, const network_settings *settings) {
    uint32_t width = shared_vector_width(n), spare = deep_numbers(n).width > 0 ? width : 0;
    if (n->failed)
        return;
    slice vectors = add_vectors(n, spare),
          bottom = slice_part(vectors, vectors.width - spare, spare);
    uint32_t count = vectors.width / width, pairs = count * (count - 1) / 2;
    slice top = add_tensor_beside(n, vectors, spare + pairs);
    if (top.width == 0)
        wiring_fails(n, "dlrm needs a number, or two features with vectors to multiply");
    if (spare > 0) {
        n->tensors[top.tensor].numbers_width = spare;
        name_columns_after(n, bottom, BOTTOM_COLUMNS);
        name_columns_after(n, slice_part(top, 0, spare), BOTTOM_COLUMNS);
        add_bottom(n, settings, bottom);
        add_copy(n, bottom, slice_part(top, 0, spare));
    }
    add_pair_products(n, vectors, width, slice_part(top, spare, pairs));
    add_perceptron(n, top);
}
