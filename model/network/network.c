#include "model/network/network.h"

#include "model/network/architectures/architectures.h"

#include <stdio.h>

void network_build(network *n, const model_settings *settings) {
    static void (*const wire[])(network *, const network_settings *) = {
        [ARCHITECTURE_WIDE_DEEP] = wire_wide_deep,
        [ARCHITECTURE_DEEPFM] = wire_deepfm,
    };
    *n = (network){.fields = (uint32_t)settings->fields.count, .dim = settings->model.dim};
    network_add_tensor(n, settings->number_count, 0); /* TENSOR_NUMBERS */
    network_add_tensor(n, 1, 1);                      /* TENSOR_LOGIT */
    wire[settings->model.type](n, &settings->model);
}

tensor_id network_add_tensor(network *n, uint32_t width, uint32_t gradient_width) {
    n->tensors[n->tensor_count] = (tensor){width, gradient_width};
    return n->tensor_count++;
}

const parameter *network_add_parameter(network *n, const char *layer_name, const char *name,
                                       parameter shape) {
    parameter *p = &n->parameters[n->parameter_count++];
    *p = shape;
    snprintf(p->name, sizeof p->name, "%s.%s", layer_name, name);
    p->offset = n->weight_count;
    n->weight_count += parameter_size(p);
    return p;
}

void network_add_layer(network *n, layer added) {
    n->layers[n->layer_count++] = added;
}
