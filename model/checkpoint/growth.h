/* Carries dense weights over to the same architecture with more features. */
#pragma once

#include "model/network/network.h"

/* The `floats` of `grown`, for the caller to free. Whatever `saved` has keeps its value and its
 * optimizer's state. A weight from a new input to an old unit is 0, so that the new features change
 * no score before they are learned; all else starts as in an untrained model. */
float *dense_carried_over(const network *saved, const float *values, const network *grown,
                          error *err);
