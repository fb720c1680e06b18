/* Holds the NEON tiles to the portable ones, and prints what it ran. */
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/operations.h"
#include "kernels/selftest/selftest.h"
#include "tests/unit/kernels/int8_product.h"

#include <stdio.h>

static void print_result(void *context, const selftest_result *result) {
    (void)context;
    printf("%s %u\n", result->operation, result->cases);
}

static bool check_int8(const backend *cpu, uint32_t m, uint32_t k, uint32_t n, error *err) {
    int8_product p;
    bool ok = int8_product_make(&p, m, k, n, err) && int8_product_run(&p, cpu, 2, err) &&
              int8_product_check(&p, cpu, err);
    int8_product_free(&p);
    return ok;
}

/* The square of this rounds, so only a fused multiply-add leaves its last bit. */
static bool is_fused(const backend *cpu, error *err) {
    _Alignas(BACKEND_ALIGNMENT) float storage[PANEL];
    float x = 1.0f + 0x1p-20f, start = -(1.0f + 0x1p-19f), out = 0.0f;
    matrix one = {&x, 1, 1, 1, false, PRECISION_FP32};
    stream *s = cpu->stream_create(cpu, 1, err);
    if (s)
        cpu->gemm(s, &(gemm_args){one, cpu->pack(s, one, PRECISION_FP32, storage), &start,
                                  .out = &out, .out_stride = 1});
    cpu->stream_destroy(s);
    return out == 0x1p-40f;
}

int main(void) {
    error err;
    const backend *cpu = cpu_backend(INSTRUCTIONS_AUTO, &err);
    bool ok = selftest_operations(cpu, cpu_backend(INSTRUCTIONS_PORTABLE, &err), print_result, NULL,
                                  &err);
    for (uint32_t m = 1; ok && m <= 2 * TILE_ROWS; m++)
        ok = check_int8(cpu, m, 61 + m, 30 + m, &err);
    if (!ok) {
        fprintf(stderr, "%s\n", err.message);
        return EXIT_FAILURE;
    }
    const tile_set *bytes = ((const cpu_variant *)cpu)->tiles[PRECISION_INT8];
    printf("instructions %s\nfused %d\nint8 %s\n", cpu->description, is_fused(cpu, &err),
           bytes == &portable_int8_tiles ? "portable" : "dot");
    return EXIT_SUCCESS;
}
