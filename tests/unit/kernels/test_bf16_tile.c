/* The tile of bf16 pairs gives the bits of rounded factors in the tile of floats. */
#include "kernels/cpu/operations.h"
#include "tests/unit/kernels/agreement.h"
#include "tests/unit/kernels/backends.h"

extern const tile_set emulated_bf16_tiles;
bool emulated_bf16_keeps_the_bits(void);

static cpu_variant avx512_with(const tile_set *tiles) {
    error err;
    if (!cpu_has(INSTRUCTIONS_AVX512))
        skip();
    cpu_variant variant = *(const cpu_variant *)cpu_backend(INSTRUCTIONS_AVX512, &err);
    variant.tiles[PRECISION_BF16] = tiles;
    return variant;
}

static void assert_keeps_the_bits(const tile_set *tiles) {
    cpu_variant pairs = avx512_with(tiles), floats = avx512_with(&avx512_tiles);
    backend_variant threaded = variant_of(&pairs.table, 3, NULL);
    assert_same_results(&pairs.table, &floats.table, "gemm");
    assert_same_results(&threaded.table, &floats.table, "gemm");
}

TEST(with_the_instruction_emulated) {
    assert_keeps_the_bits(&emulated_bf16_tiles);
    assert_true(emulated_bf16_keeps_the_bits());
}

TEST(with_the_processors_own) {
    error err;
    const cpu_variant *own = (const cpu_variant *)cpu_backend(INSTRUCTIONS_AUTO, &err);
    if (own->tiles[PRECISION_BF16] != &avx512_bf16_tiles)
        skip();
    assert_keeps_the_bits(&avx512_bf16_tiles);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(with_the_instruction_emulated),
        cmocka_unit_test(with_the_processors_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
