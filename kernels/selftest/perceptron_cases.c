/* Cases for a card's perceptron, alone and in a graph. A back end without one does the same by
 * gemms, one operation at a time. */
#include "kernels/selftest/trial.h"

#include "kernels/card.h"

typedef struct {
    const char *name;
    uint32_t rows;
    perceptron_shape shape;
    float spoiler; /* unless 0, it fills SPOILT_ROW of x, whose logit must become NaN */
} perceptron_case;

enum { SPOILT_ROW = 1, X_PADDING = 3, REPLAYS = 2 };

#define EIGHT_WIDTHS 5, 6, 7, 4, 8, 5, 9, 3

static const perceptron_case direct_cases[] = {
    {"odd widths", 7, {2, {19, 21, 5}, PRECISION_FP32}, 0},
    {"no rows", 0, {1, {5, 3}, PRECISION_FP32}, 0},
    {"one of each", 1, {1, {1, 1}, PRECISION_FP32}, 0},
    {"whole octets", 16, {2, {32, 16, 8}, PRECISION_FP32}, 0},
    {"wide layers", 9, {2, {429, 40, 300}, PRECISION_FP32}, 0},
    {"the most layers",
     3,
     {MOST_PERCEPTRON_LAYERS,
      {6, EIGHT_WIDTHS, EIGHT_WIDTHS, EIGHT_WIDTHS, EIGHT_WIDTHS},
      PRECISION_FP32},
     0},
    {"NaN", 4, {2, {19, 21, 5}, PRECISION_FP32}, NAN},
    {"a huge input", 4, {2, {19, 21, 5}, PRECISION_FP32}, 0x1p110f},
    {"a huge last layer", 4, {1, {19, 21}, PRECISION_FP32}, 0x1p112f},
    {"bf16: three layers", 33, {3, {429, 70, 37, 21}, PRECISION_BF16}, 0},
    {"bf16: one row and one layer", 1, {1, {3, 9}, PRECISION_BF16}, 0},
    {"bf16: NaN", 4, {2, {19, 21, 5}, PRECISION_BF16}, NAN},
    {"fp16: three layers", 33, {3, {429, 70, 37, 21}, PRECISION_FP16}, 0},
    {"fp16: one row and one layer", 1, {1, {3, 9}, PRECISION_FP16}, 0},
    {"fp16: an input that overflows", 4, {2, {19, 21, 5}, PRECISION_FP16}, 65520.0f},
    {"fp16: a layer that overflows", 4, {3, {19, 21, 9, 5}, PRECISION_FP16}, 60000.0f},
};

static const perceptron_case recorded_cases[] = {
    {"fp32", 7, {2, {19, 21, 5}, PRECISION_FP32}, 0},
    {"nothing to do", 0, {1, {5, 3}, PRECISION_FP32}, 0},
    {"bf16", 16, {3, {45, 24, 13, 8}, PRECISION_BF16}, 0},
    {"fp16", 16, {3, {45, 24, 13, 8}, PRECISION_FP16}, 0},
};

typedef struct {
    trial *trial;
    perceptron_weights weights;
    perceptron_args args;
    float *packed;
} perceptron_trial;

/* Sums of products of quarters are exact in any order, so no result is rounded to 16 bits in one
 * direction here and in the other there. `excess` is for the rounding of factors to remove. */
static void make_quarters(float *values, size_t count, float excess) {
    for (size_t i = 0; i < count; i++)
        values[i] = roundf(4.0f * values[i]) / 4.0f * (1.0f + excess);
}

static const float *take(mirrored *rest, size_t count, precision_kind precision, float excess) {
    mirrored own = *rest;
    if (precision != PRECISION_FP32)
        make_quarters(own.host, count, excess);
    *rest = (mirrored){(float *)own.host + count, (float *)own.device + count};
    return own.device;
}

static size_t parameter_count(const perceptron_shape *shape) {
    size_t count = shape->widths[shape->layers];
    for (uint32_t i = 0; i < shape->layers; i++)
        count += (size_t)shape->widths[i + 1] * (shape->widths[i] + 1);
    return count;
}

static perceptron_weights weights_in(mirrored rest, const perceptron_shape *shape) {
    perceptron_weights w = {0};
    for (uint32_t i = 0; i < shape->layers; i++) {
        size_t outputs = shape->widths[i + 1];
        w.weights[i] = take(&rest, outputs * shape->widths[i], shape->precision, 0x1p-13f);
        w.biases[i] = take(&rest, outputs, shape->precision, 0.0f);
    }
    w.output_weights = rest.device;
    return w;
}

static uint32_t widest(const perceptron_shape *shape) {
    size_t width = 0;
    for (uint32_t i = 0; i <= shape->layers; i++)
        width = size_max(width, shape->widths[i]);
    return (uint32_t)width;
}

/* Gemms use three such arrays: their scratch, and the input and the output of a layer. */
static size_t layer_floats(const perceptron_shape *shape, uint32_t rows) {
    return (size_t)rows * widest(shape);
}

static void add_room(perceptron_trial *p, const perceptron_case *c) {
    const backend *b = p->trial->backend;
    uint32_t width = widest(&c->shape);
    size_t packed = b->card ? b->card->packed_perceptron_floats(&c->shape)
                            : size_max(b->packed_floats(width, width, c->shape.precision),
                                       b->packed_floats(width, width, PRECISION_FP32));
    size_t scratch = b->card ? b->card->perceptron_scratch_floats(&c->shape, c->rows)
                             : 3 * layer_floats(&c->shape, c->rows);
    p->args.packed = p->packed = trial_vector(p->trial, "packed", ARRAY_SCRATCH, packed).device;
    p->args.scratch = trial_vector(p->trial, "scratch", ARRAY_SCRATCH, scratch).device;
}

static bool prepare(perceptron_trial *p, trial *t, const perceptron_case *c) {
    uint32_t width = c->shape.widths[0];
    size_t stride = width + X_PADDING;
    t->name = c->name;
    t->not_finite = c->spoiler != 0.0f;
    mirrored x = trial_matrix(t, "x", ARRAY_INPUT, c->rows, width, stride);
    mirrored parameters = trial_vector(t, "parameters", ARRAY_INPUT, parameter_count(&c->shape));
    mirrored logits = trial_vector(t, "logits", ARRAY_UPDATED, c->rows);
    *p = (perceptron_trial){
        t, .args = {&c->shape, NULL, x.device, stride, c->rows, logits.device, NULL}};
    add_room(p, c);
    if (t->failed)
        return false;
    p->weights = weights_in(parameters, &c->shape);
    for (size_t row = 0; c->shape.precision != PRECISION_FP32 && row < c->rows; row++)
        make_quarters((float *)x.host + row * stride, width, 0x1p-13f);
    for (size_t i = 0; t->not_finite && i < width; i++)
        ((float *)x.host)[SPOILT_ROW * stride + i] = c->spoiler;
    if (t->not_finite && !t->backend->card)
        ((float *)logits.host)[SPOILT_ROW] = NAN;
    return true;
}

static void queue_gemms(const perceptron_trial *p) {
    const perceptron_args *a = &p->args;
    const perceptron_shape *shape = a->shape;
    stream *s = p->trial->stream;
    const backend *b = p->trial->backend;
    matrix x = {a->x, a->rows, shape->widths[0], a->x_stride, false, PRECISION_FP32};
    for (uint32_t i = 0; i < shape->layers; i++) {
        uint32_t n = shape->widths[i + 1];
        matrix w = {p->weights.weights[i], x.columns, n, x.columns, true, PRECISION_FP32};
        float *out = a->scratch + (1 + i % 2) * layer_floats(shape, a->rows);
        b->gemm(s, &(gemm_args){x, b->pack(s, w, shape->precision, p->packed), p->weights.biases[i],
                                0, out, n, ACTIVATION_RELU, a->scratch});
        x = (matrix){out, a->rows, n, n, false, PRECISION_FP32};
    }
    matrix w = {p->weights.output_weights, x.columns, 1, 1, false, PRECISION_FP32};
    b->gemm(s, &(gemm_args){x, b->pack(s, w, PRECISION_FP32, p->packed), a->logits, 1, a->logits, 1,
                            ACTIVATION_NONE, NULL});
}

static void queue_pack(const perceptron_trial *p) {
    const card_operations *card = p->trial->backend->card;
    if (card)
        card->pack_perceptron(p->trial->stream, p->args.shape, &p->weights, p->packed);
}

static void queue_layers(void *context) {
    const perceptron_trial *p = context;
    const card_operations *card = p->trial->backend->card;
    if (card)
        card->perceptron(p->trial->stream, &p->args);
    else
        queue_gemms(p);
}

static void queue_directly(trial *t, unsigned index) {
    perceptron_trial p;
    if (!prepare(&p, t, &direct_cases[index]))
        return;
    trial_upload(t);
    queue_pack(&p);
    queue_layers(&p);
}

/* The graph is recorded before its inputs and weights are there. */
static void queue_by_graph(trial *t, unsigned index) {
    perceptron_trial p;
    const card_operations *card = t->backend->card;
    if (!prepare(&p, t, &recorded_cases[index]))
        return;
    graph *g = card ? card->record(t->stream, queue_layers, &p, t->err) : NULL;
    t->failed = card && !g;
    if (t->failed)
        return;
    trial_upload(t);
    queue_pack(&p);
    for (int i = 0; i < REPLAYS; i++)
        if (card)
            card->replay(t->stream, g);
        else
            queue_layers(&p);
    t->failed = !t->backend->synchronize(t->stream, t->err);
    if (card)
        card->graph_destroy(g);
}

const case_list perceptron_cases = {"perceptron", COUNT_OF(direct_cases), queue_directly};
const case_list graph_cases = {"graph", COUNT_OF(recorded_cases), queue_by_graph};
