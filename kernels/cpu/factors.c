/* Turning the factors of a product into the words of tile.h. */
#include "kernels/cpu/operations.h"

#include "kernels/rounding.h"

typedef struct {
    matrix source;
    float *out;
    size_t out_stride;
    const loop_set *loops;
    const tile_set *tiles;
} conversion;

byte_scale byte_scale_for(byte_grid grid) {
    const float largest = grid.largest, levels = (float)grid.levels;
    if (!is_finite_float(largest))
        return (byte_scale){NAN, 0.0f};
    return largest < LEAST_BYTE_VALUE ? (byte_scale){0.0f, 0.0f}
                                      : (byte_scale){largest / levels, levels / largest};
}

static void pair_lines(const void *context, size_t begin, size_t end) {
    const conversion *c = context;
    const matrix *a = &c->source;
    for (size_t line = begin; line < end; line++) {
        float *out = c->out + line * c->out_stride;
        if (a->transposed)
            c->tiles->pair_across(a->data + 2 * line * a->stride, second_line(a, a->columns, line),
                                  a->rows, LEFT_PADDING, out, PANEL);
        else
            c->tiles->pair_along(a->data + line * a->stride, a->columns, LEFT_PADDING, out);
    }
}

/* Each row has its own step, so its result depends on no other row. What follows a ReLU needs no
 * sign, and gets all eight bits. */
static void quantize_row(const conversion *c, const float *row, float *out) {
    extent size = c->loops->measure(row, c->source.columns);
    int zero = size.has_negative ? BYTE_ZERO : 0;
    byte_scale scale = byte_scale_for((byte_grid){size.largest, UINT8_MAX - zero});
    out[HEADER_STEP] = scale.step;
    out[HEADER_INTEGER] = float_of_bits((uint32_t)zero);
    c->loops->to_bytes(row, c->source.columns, scale.factor, zero, out + BYTE_HEADER);
}

static void quantize_rows(const void *context, size_t begin, size_t end) {
    const conversion *c = context;
    if (c->tiles->words == WORDS_OF_BOUNDED_BYTES)
        c->tiles->quantize_left(&c->source, begin, end, c->out, c->out_stride);
    else
        for (size_t r = begin; r < end; r++)
            quantize_row(c, c->source.data + r * c->source.stride, c->out + r * c->out_stride);
}

static matrix rounded(stream *s, const gemm_args *g) {
    matrix a = g->a;
    map_args rounding = rounding_of(a, g->b.precision, g->scratch);
    cpu_map(s, &rounding);
    a.data = rounding.out;
    a.stride = rounding.out_stride;
    return a;
}

matrix left_side_as(stream *s, const gemm_args *g, word_kind words) {
    if (words == WORDS_OF_FLOATS)
        return g->b.precision == PRECISION_FP32 ? g->a : rounded(s, g);
    const matrix *a = &g->a;
    uint32_t depth = (uint32_t)word_count(words, a->columns);
    size_t header = header_words(words);
    conversion c = {*a, g->scratch, a->transposed ? a->rows : header + depth,
                    cpu_variant_of(s)->loops, cpu_variant_of(s)->tiles[g->b.precision]};
    cpu_split(s, a->transposed ? depth : a->rows, a->transposed ? 2 * a->rows : a->columns,
              header ? quantize_rows : pair_lines, &c);
    return (matrix){c.out + header, a->rows, depth, c.out_stride, a->transposed, g->b.precision};
}
