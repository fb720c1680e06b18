/* A layer in int8, and a check of it that shares no code with the back end. It needs no test
 * library, so that it can be built for another processor. */
#pragma once

#include "base/memory.h"
#include "kernels/backend.h"

/* out = ReLU(bias + a b'). The rows of `a` differ in size, and every other one has no negative. */
typedef struct {
    uint32_t m, k, n;
    float *a, *b, *bias, *out;
} int8_product;

bool int8_product_make(int8_product *p, uint32_t m, uint32_t k, uint32_t n, error *err);
void int8_product_free(int8_product *p);

bool int8_product_run(int8_product *p, const backend *cpu, unsigned threads, error *err);

/* Against sums in double of the factors as backend.h says that they are rounded. */
bool int8_product_check(const int8_product *p, const backend *cpu, error *err);
