/* Packing the right side of a product into the panels of tile.h. */
#include "kernels/cpu/operations.h"

/* Lines are converted this many words at a time, on their way to being transposed. */
enum { STRETCH = 256 };

static_assert((int)PANEL == (int)CHUNK, "a panel is transposed in squares");

typedef struct {
    matrix source;
    matrix packed;
    word_kind words;
    const loop_set *loops;
    const tile_set *tiles;
} pack_job;

static size_t panel_floats(word_kind words, size_t k) {
    size_t depth = word_count(words, k);
    size_t runs = words == WORDS_OF_BOUNDED_BYTES ? divide_up(depth, RUN_WORDS) : 0;
    return (header_words(words) + depth + runs) * PANEL;
}

size_t cpu_packed_floats(uint32_t rows, uint32_t columns, precision_kind precision) {
    word_kind widest = precision == PRECISION_INT8 ? WORDS_OF_BOUNDED_BYTES : WORDS_OF_FLOATS;
    return panel_floats(widest, rows) * divide_up(columns, PANEL);
}

static float *panel_at(const pack_job *job, size_t number) {
    return (float *)job->packed.data + number * job->packed.stride;
}

static size_t panel_width(const pack_job *job, size_t number) {
    return size_min(PANEL, job->source.columns - number * PANEL);
}

/* A word's line at a time, across the panels, so that the source is read in its own order. */
static void pack_by_rows(const pack_job *job, size_t begin, size_t end) {
    const matrix *b = &job->source;
    size_t first = begin * PANEL, columns = size_min(end * PANEL, b->columns) - first;
    size_t whole = columns / PANEL, rest = columns % PANEL, stride = job->packed.stride;
    for (size_t word = 0; word < word_count(job->words, b->rows); word++) {
        float *out = panel_at(job, begin) + word * PANEL;
        if (rest > 0)
            memset(out + whole * stride, 0, PANEL * sizeof *out);
        if (job->words == WORDS_OF_PAIRS) {
            const float *second = second_line(b, b->rows, word);
            job->tiles->pair_across(b->data + 2 * word * b->stride + first,
                                    second ? second + first : NULL, columns, RIGHT_PADDING, out,
                                    stride);
            continue;
        }
        const float *line = b->data + word * b->stride + first;
        for (size_t p = 0; p < whole; p++)
            memcpy(out + p * stride, line + p * PANEL, PANEL * sizeof *out);
        if (rest > 0)
            memcpy(out + whole * stride, line + whole * PANEL, rest * sizeof *out);
    }
}

/* One of the source's columns, which lies in a line, on its way into a panel. */
typedef struct {
    const float *values;
    byte_scale scale;
    int32_t sum;
    float room[STRETCH];
} column_line;

static const float *words_of(const pack_job *job, column_line *line, size_t first, size_t words) {
    size_t per_word = job->words == WORDS_OF_PAIRS ? 2 : 4, k = first * per_word;
    if (job->words == WORDS_OF_FLOATS)
        return line->values + first;
    size_t count = size_min(words * per_word, job->source.rows - k);
    if (job->words == WORDS_OF_PAIRS) {
        job->tiles->pair_along(line->values + k, count, RIGHT_PADDING, line->room);
    } else {
        job->loops->to_bytes(line->values + k, count, line->scale.factor, 0, line->room);
        if (job->words == WORDS_OF_BYTES)
            line->sum += job->loops->sum_bytes(line->room, words);
    }
    return line->room;
}

static void start_line(const pack_job *job, size_t column, column_line *line) {
    const matrix *b = &job->source;
    line->values = b->data + column * b->stride;
    line->sum = 0;
    if (job->words == WORDS_OF_BYTES)
        line->scale = byte_scale_for(
            (byte_grid){job->loops->measure(line->values, b->rows).largest, BYTE_LEVELS});
    else if (job->words == WORDS_OF_BOUNDED_BYTES)
        line->scale = byte_scale_for(job->tiles->right_grid(line->values, b->rows));
}

static void pack_transposed(const pack_job *job, size_t number) {
    static const float zeros[STRETCH];
    column_line lines[PANEL];
    size_t width = panel_width(job, number), depth = word_count(job->words, job->source.rows);
    float *header = panel_at(job, number), *out = header + header_words(job->words) * PANEL;
    for (size_t c = 0; c < width; c++)
        start_line(job, number * PANEL + c, &lines[c]);
    for (size_t first = 0; first < depth; first += STRETCH) {
        const float *words[PANEL];
        size_t count = size_min(STRETCH, depth - first);
        for (size_t c = 0; c < PANEL; c++)
            words[c] = c < width ? words_of(job, &lines[c], first, count) : zeros;
        job->loops->transpose(words, count, out + first * PANEL);
    }
    for (size_t c = 0; words_are_bytes(job->words) && c < PANEL; c++) {
        header[HEADER_STEP * (size_t)PANEL + c] = c < width ? lines[c].scale.step : 0.0f;
        header[HEADER_INTEGER * (size_t)PANEL + c] =
            float_of_bits(c < width ? (uint32_t)lines[c].sum : 0);
    }
    if (job->words == WORDS_OF_BOUNDED_BYTES)
        job->tiles->add_run_starts(out, depth);
}

static void round_panel(const pack_job *job, float *panel) {
    operand all = {.data = panel};
    job->loops->map_block(&(map_args){.rule = {.kind = rounding_to(job->packed.precision)},
                                      .in = {all, all, all, all},
                                      .out = panel,
                                      .rows = 1,
                                      .columns = job->source.rows * PANEL});
}

static void pack_panels(const void *context, size_t begin, size_t end) {
    const pack_job *job = context;
    if (!job->source.transposed)
        pack_by_rows(job, begin, end);
    for (size_t p = begin; p < end; p++) {
        if (job->source.transposed)
            pack_transposed(job, p);
        if (job->words == WORDS_OF_FLOATS && job->packed.precision != PRECISION_FP32)
            round_panel(job, panel_at(job, p));
    }
}

matrix cpu_pack(stream *s, matrix b, precision_kind precision, float *storage) {
    assume_pack(b, precision);
    const cpu_variant *variant = cpu_variant_of(s);
    word_kind words = variant->tiles[precision]->words;
    matrix packed = {storage, b.rows, b.columns, panel_floats(words, b.rows), false, precision};
    if (b.rows > 0)
        cpu_split(s, divide_up(b.columns, PANEL), (size_t)b.rows * PANEL, pack_panels,
                  &(pack_job){b, packed, words, variant->loops, variant->tiles[precision]});
    return packed;
}
