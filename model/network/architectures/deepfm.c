/* DeepFM (Guo et al., 2017): a factorisation machine and a perceptron on the same vectors. */
#include "model/network/architectures/architectures.h"

#include "model/network/layers/layers.h"

void wire_deepfm(network *n, const network_settings *settings) {
    add_wide(n, TENSOR_LOGIT);
    tensor_id embedded = add_embedding(n);
    add_pairs(n, embedded, TENSOR_LOGIT);
    add_perceptron(n, embedded, settings, TENSOR_LOGIT);
}
