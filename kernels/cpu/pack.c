/* Packing the right side of a product into the panels of tile.h. */
#include "kernels/cpu/operations.h"

/* Lines are converted this many words at a time, on their way to being transposed. */
enum { STRETCH = 256 };

/* A source that needs no transposing is packed a band of this many words at a time. */
enum { BAND = 8, PANELS_AHEAD = 4 };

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

/* Rounds the lines of some words, in some panels. */
static void round_lines(const pack_job *job, float *first, size_t words, size_t panels) {
    if (job->words != WORDS_OF_FLOATS || job->packed.precision == PRECISION_FP32)
        return;
    operand all = {.data = first, .stride = job->packed.stride};
    job->loops->map_block(&(map_args){.rule = {.kind = rounding_to(job->packed.precision)},
                                      .in = {all, all, all, all},
                                      .out = first,
                                      .out_stride = all.stride,
                                      .rows = (uint32_t)panels,
                                      .columns = (uint32_t)(words * PANEL)});
}

static void pack_pairs(const pack_job *job, size_t first, size_t words) {
    const matrix *b = &job->source;
    for (size_t word = first; word < first + words; word++) {
        if (b->columns % PANEL > 0)
            memset(panel_at(job, b->columns / PANEL) + word * PANEL, 0, PANEL * sizeof(float));
        job->tiles->pair_across(b->data + 2 * word * b->stride, second_line(b, b->rows, word),
                                b->columns, RIGHT_PADDING, panel_at(job, 0) + word * PANEL,
                                job->packed.stride);
    }
}

/* Other threads read these lines in the last product, so each is claimed before its turn. */
static void pack_floats(const pack_job *job, size_t first, size_t words) {
    const matrix b = job->source;
    size_t panels = divide_up(b.columns, PANEL),
           ahead = PANELS_AHEAD * job->packed.stride * sizeof(float);
    for (size_t number = 0; number < panels; number++) {
        const float *line = b.data + first * b.stride + number * PANEL;
        float *out = panel_at(job, number) + first * PANEL;
        size_t width = panel_width(job, number);
        for (size_t i = 0; i < words; i++, line += b.stride, out += PANEL) {
            if (number + PANELS_AHEAD < panels)
                prefetch_to_write(address_beyond(out, ahead));
            prefetch(address_beyond(line, PANELS_AHEAD * PANEL * sizeof *line));
            if (width == PANEL) {
                memcpy(out, line, PANEL * sizeof *out);
            } else {
                memset(out, 0, PANEL * sizeof *out);
                memcpy(out, line, width * sizeof *out);
            }
        }
    }
    round_lines(job, panel_at(job, 0) + first * PANEL, words, panels);
}

/* Threads divide the source's rows, as they did when they computed it. */
static void pack_bands(const void *context, size_t begin, size_t end) {
    const pack_job *job = context;
    size_t depth = word_count(job->words, job->source.rows);
    for (size_t first = begin * BAND; first < end * BAND; first += BAND)
        (job->words == WORDS_OF_PAIRS ? pack_pairs : pack_floats)(job, first,
                                                                  size_min(BAND, depth - first));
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
    line->scale = (byte_scale){0};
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

static void pack_panels(const void *context, size_t begin, size_t end) {
    const pack_job *job = context;
    for (size_t p = begin; p < end; p++) {
        pack_transposed(job, p);
        round_lines(job, panel_at(job, p), job->source.rows, 1);
    }
}

matrix cpu_pack(stream *s, matrix b, precision_kind precision, float *storage) {
    assume_pack(b, precision);
    const cpu_variant *variant = cpu_variant_of(s);
    word_kind words = variant->tiles[precision]->words;
    matrix packed = {storage, b.rows, b.columns, panel_floats(words, b.rows), false, precision};
    pack_job job = {b, packed, words, variant->loops, variant->tiles[precision]};
    if (b.rows == 0 || b.columns == 0)
        return packed;
    if (b.transposed)
        cpu_split(s, divide_up(b.columns, PANEL), (size_t)b.rows * PANEL, pack_panels, &job);
    else
        cpu_split(s, divide_up(word_count(words, b.rows), BAND), (size_t)BAND * b.columns,
                  pack_bands, &job);
    return packed;
}
