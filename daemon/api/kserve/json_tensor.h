#pragma once

#include "daemon/api/kserve/tensor.h"
#include "model/features/json_scanner.h"

/* Takes one member of a request's "inputs". If its data is binary, that is the start of `*binary`,
 * which moves past it. */
bool json_scan_tensor(json_scanner *s, span *binary, input_tensor *t, error *err);
