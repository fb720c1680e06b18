/* Builds the network of a model. */
#pragma once

#include "model/network/network.h"

/* Builds the architecture that the settings name, and borrows them. Features that do not suit it
 * are an ERROR_USAGE. */
network *network_create(const model_settings *settings, error *err);
void network_destroy(network *n);

/* An architecture wires the deep part of a network: layers that add to the logit. The wide part is
 * there already. */
void wire_wide_deep(network *n, const network_settings *settings);
void wire_deepfm(network *n, const network_settings *settings);
void wire_din(network *n, const network_settings *settings);
void wire_dlrm(network *n, const network_settings *settings);
void wire_dcn_v2(network *n, const network_settings *settings);
