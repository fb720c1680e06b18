#include "tests/unit/kernels/int8_product.h"

#include "kernels/cpu/operations.h"

bool int8_product_make(int8_product *p, uint32_t m, uint32_t k, uint32_t n, error *err) {
    *p = (int8_product){m,
                        k,
                        n,
                        memory_zeroed((size_t)m * k, sizeof(float), err),
                        memory_zeroed((size_t)n * k, sizeof(float), err),
                        memory_zeroed(n, sizeof(float), err),
                        memory_zeroed((size_t)m * n, sizeof(float), err)};
    if (!p->a || !p->b || !p->bias || !p->out)
        return false;
    for (size_t r = 0; r < m; r++)
        for (size_t i = r * k; i < (r + 1) * k; i++)
            p->a[i] = (hash_uniform(1, i) - (r % 2 ? 0.5f : 0.0f)) * (float)(1 + r % 7);
    for (size_t c = 0; c < n; c++) {
        p->bias[c] = hash_uniform(2, c) - 0.3f;
        for (size_t i = c * k; i < (c + 1) * k; i++)
            p->b[i] = (hash_uniform(3, i) - 0.5f) / (float)(1 + c % 5);
    }
    return true;
}

void int8_product_free(int8_product *p) {
    free(p->a);
    free(p->b);
    free(p->bias);
    free(p->out);
}

bool int8_product_run(int8_product *p, const backend *cpu, unsigned threads, error *err) {
    stream *s = cpu->stream_create(cpu, threads, err);
    float *storage =
        memory_zeroed(cpu->packed_floats(p->k, p->n, PRECISION_INT8), sizeof(float), err);
    float *scratch = memory_zeroed((size_t)p->m * p->k, sizeof(float), err);
    bool ok = s && storage && scratch;
    if (ok) {
        matrix b = {p->b, p->k, p->n, p->k, true, PRECISION_FP32};
        cpu->gemm(s, &(gemm_args){.a = {p->a, p->m, p->k, p->k, false, PRECISION_FP32},
                                  .b = cpu->pack(s, b, PRECISION_INT8, storage),
                                  .start = p->bias,
                                  .out = p->out,
                                  .out_stride = p->n,
                                  .activation = ACTIVATION_RELU,
                                  .scratch = scratch});
    }
    cpu->stream_destroy(s);
    free(storage);
    free(scratch);
    return ok;
}

typedef struct {
    float largest, levels;
} grid;

static grid grid_of(const float *x, size_t count, float signed_levels, float unsigned_levels) {
    grid g = {0.0f, unsigned_levels};
    for (size_t i = 0; i < count; i++) {
        g.largest = fmaxf(g.largest, fabsf(x[i]));
        g.levels = x[i] < 0.0f ? signed_levels : g.levels;
    }
    return g;
}

/* The length of the longest vector of values that meet in one sum of 16 bits. */
static double longest_share(const float *x, size_t count) {
    enum { RUN = 4 * RUN_WORDS };
    double longest = 0;
    for (size_t first = 0; first < count; first += RUN) {
        double squares[2] = {0};
        for (size_t i = first; i < size_min(first + RUN, count); i++)
            squares[i / 2 % 2] += (double)x[i] * x[i];
        longest = fmax(longest, sqrt(fmax(squares[0], squares[1])));
    }
    return longest;
}

/* The tile's own levels are taken, so that both round alike. They may not be needlessly few. */
static bool bound_grid(grid *g, byte_grid own, const float *x, size_t count, error *err) {
    bool is_ordinary = g->largest > 1e-15f && g->largest < 1e15f;
    double fewest = is_ordinary ? fmin(62, 177 * g->largest / longest_share(x, count) - 1) : 31;
    g->levels = (float)own.levels;
    return own.levels >= fewest ||
           fail(err, ERROR_FAILED, "a line has %d levels, and room for %g", own.levels, fewest);
}

static byte_grid left_grid(const tile_set *tiles, const float *row, uint32_t k, float largest) {
    static float words[BYTE_HEADER + MOST_INT8_DEPTH / 4];
    tiles->quantize_left(&(matrix){row, 1, k, .stride = k}, 0, 1, words, 0);
    return (byte_grid){largest, (int)rintf(largest / words[HEADER_STEP])};
}

static double on_grid(float x, grid g) {
    return (double)rintf(x * (g.levels / g.largest)) * g.largest / g.levels;
}

bool int8_product_check(const int8_product *p, const backend *cpu, error *err) {
    const tile_set *tiles = ((const cpu_variant *)cpu)->tiles[PRECISION_INT8];
    for (size_t at = 0; at < (size_t)p->m * p->n; at++) {
        const float *a = p->a + at / p->n * p->k, *b = p->b + at % p->n * p->k;
        grid left = grid_of(a, p->k, 127.0f, 255.0f), right = grid_of(b, p->k, 127.0f, 127.0f);
        if (tiles->words == WORDS_OF_BOUNDED_BYTES &&
            !(bound_grid(&left, left_grid(tiles, a, p->k, left.largest), a, p->k, err) &&
              bound_grid(&right, tiles->right_grid(b, p->k), b, p->k, err)))
            return false;
        double sum = 0;
        for (size_t k = 0; k < p->k; k++)
            sum += on_grid(a[k], left) * on_grid(b[k], right);
        double wanted = fmax(sum + p->bias[at % p->n], 0);
        if (!(fabs(p->out[at] - wanted) <= 1e-6 * (1 + fabs(sum))))
            return fail(err, ERROR_FAILED, "%s, %u x %u x %u: output %zu is %.9g, not %.9g",
                        cpu->description, p->m, p->k, p->n, at, p->out[at], wanted);
    }
    return true;
}
