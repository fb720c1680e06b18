/* What attention borrows from the linear layer, whose forward it arranges in its own way. */
#pragma once

#include "model/network/views.h"

typedef struct {
    view x, start, out; /* a `start` without data is zeros */
    activation_kind activation;
} stretch_views;

/* out = activation(start + x W'), where W is stretch `number` of the owner's product_plan. */
void multiply_stretch(const layer *owner, const pass *p, uint32_t number, stretch_views v);

void linear_backward(const layer *self, pass *p);
