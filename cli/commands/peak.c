#include "cli/commands/peak.h"

#include "base/clock.h"
#include "kernels/cpu/cpu.h"

#ifdef __x86_64__
#include <immintrin.h>

/* Enough independent chains to fill two pipes of five stages. */
enum { CHAINS = 12, ROUNDS = 4000000 };

/* The empty asm makes each chain's value opaque, so that the compiler can neither merge nor drop
 * them. */
#define DEFINE_PEAK(name, instructions, vector, repeat, multiply_add)                              \
    __attribute__((target(instructions))) static double name(void) {                               \
        vector sums[CHAINS], small = repeat(1e-6f);                                                \
        for (int c = 0; c < CHAINS; c++)                                                           \
            sums[c] = repeat(1.0f);                                                                \
        double start = clock_seconds();                                                            \
        for (int round = 0; round < ROUNDS; round++) {                                             \
            _Pragma("GCC unroll 12") for (int c = 0; c < CHAINS; c++) {                            \
                vector sum = multiply_add(small, small, sums[c]);                                  \
                __asm__ volatile("" : "+v"(sum));                                                  \
                sums[c] = sum;                                                                     \
            }                                                                                      \
        }                                                                                          \
        double lanes = (double)sizeof(vector) / sizeof(float);                                     \
        return 2 * lanes * CHAINS * ROUNDS / (clock_seconds() - start);                            \
    }

DEFINE_PEAK(peak_avx2, "avx2,fma", __m256, _mm256_set1_ps, _mm256_fmadd_ps)
DEFINE_PEAK(peak_avx512, "avx512f", __m512, _mm512_set1_ps, _mm512_fmadd_ps)
#endif

double measure_peak_flops(void) {
#ifdef __x86_64__
    if (cpu_widest_instructions() == INSTRUCTIONS_AVX512)
        return peak_avx512();
    if (cpu_widest_instructions() == INSTRUCTIONS_AVX2)
        return peak_avx2();
#endif
    return NAN;
}
