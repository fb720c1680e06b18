/* The mean and deviation of each standardised number, as the examples so far have shown them. The
 * trainer keeps them in host memory, and each step copies them into its new dense weights. */
#pragma once

#include "model/features/batch.h"
#include "model/network/network.h"

/* The floats of the network's NUMBER_STATISTICS; 0 if it standardises nothing. */
static inline size_t number_scale_floats(const network *n) {
    return n->number_scales ? NUMBER_STATISTICS * (size_t)n->number_scales->columns : 0;
}

/* Takes in the batch's numbers, of which missing ones do not count. */
void number_scales_update(const network *n, const batch *b, float *scales);
