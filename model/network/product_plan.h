/* A linear layer's forward, as up to three products over stretches of its input. Each goes on from
 * the sums of the one before. */
#pragma once

#include "model/network/network.h"

enum { MOST_STRETCHES = 3 };

typedef struct {
    uint32_t first, width; /* within the input */
    precision_kind precision;
    bool of_context; /* needed once for a request. Such stretches come first, and never last. */
} product_stretch;

typedef struct {
    product_stretch stretches[MOST_STRETCHES];
    uint32_t count;
} product_plan;

/* The plan depends on no batch, so neither do an example's bits. */
product_plan product_plan_of(const network *n, const layer *l, precision_kind precision);

/* A product with one output is cheap in fp32, and is often a term of the logit itself. */
static inline precision_kind product_precision(const layer *l, precision_kind wanted) {
    return l->weight->rows > 1 ? wanted : PRECISION_FP32;
}
