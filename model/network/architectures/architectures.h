/* An architecture wires layers into a network that ends in TENSOR_LOGIT. */
#pragma once

#include "model/network/network.h"

void wire_wide_deep(network *n, const network_settings *settings);
void wire_deepfm(network *n, const network_settings *settings);
