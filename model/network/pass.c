#include "model/network/pass.h"

#include <assert.h>
#include <string.h>

/* Lays arrays end to end. With no base it only measures. */
typedef struct {
    char *base;
    size_t used;
} layout;

static float *place(layout *l, size_t floats) {
    float *array = l->base ? (float *)(l->base + l->used) : NULL;
    l->used += transfer_room(floats);
    return array;
}

/* Scoring takes a history's rows a block at a time, so that its tensors stay in a core's cache. */
static uint32_t block_rows(const pass *p) {
    enum { ROWS_FOR_ONE_THREAD = 96, ROWS_FOR_EACH_OF_SEVERAL = 1536 };
    return !p->device->shares_host_memory ? UINT32_MAX
           : p->threads > 1               ? p->threads * ROWS_FOR_EACH_OF_SEVERAL
                                          : ROWS_FOR_ONE_THREAD;
}

static size_t value_floats(const pass *p, const tensor *t, bool training) {
    if (t->only_in_training && !training)
        return 0;
    const row_set *set = &p->sets[t->domain];
    size_t rows = t->by_group ? p->group_count : t->by_position ? set->shared_length : set->count;
    bool in_blocks = !training && t->domain != EXAMPLES && !t->outlasts_blocks;
    return (in_blocks ? size_min(rows, block_rows(p)) : rows) * t->width;
}

static size_t gradient_floats(const pass *p, const tensor *t, bool training) {
    return training && t->gradient_width > 0 ? value_floats(p, t, true) : 0;
}

static size_t largest_tensor(const pass *p, bool training) {
    size_t floats = 0;
    for (tensor_id id = 0; id < p->network->tensor_count; id++)
        floats = size_max(floats, value_floats(p, &p->network->tensors[id], training));
    return floats;
}

static size_t widest_tensor(const network *n) {
    size_t width = 0;
    for (tensor_id id = 0; id < n->tensor_count; id++)
        width = size_max(width, n->tensors[id].width);
    return width;
}

size_t pass_bytes(const pass *p, bool training) {
    /* The scratch, and in training the packing of an input. */
    size_t floats = (training ? 2 : 1) * largest_tensor(p, training);
    for (tensor_id id = 0; id < p->network->tensor_count; id++)
        floats += value_floats(p, &p->network->tensors[id], training) +
                  gradient_floats(p, &p->network->tensors[id], training);
    return floats * sizeof(float);
}

static size_t packing_floats(const pass *p, const layer *l, precision_kind precision,
                             bool training) {
    uint32_t rows = p->sets[p->network->tensors[l->input.tensor].domain].count;
    uint32_t inputs = l->weight->columns, outputs = l->weight->rows;
    size_t backward =
        p->device->packed_floats((uint32_t)size_max(rows, outputs), inputs, precision);
    return size_max(training ? backward : 0, plan_floats(p->device, p->network, l, precision));
}

static size_t largest_packing(const pass *p, bool training) {
    size_t floats = 0;
    for (uint32_t i = 0; i < p->network->layer_count; i++) {
        const layer *l = &p->network->layers[i];
        for (precision_kind kind = PRECISION_FP32; l->weight && kind <= PRECISION_FP16; kind++)
            floats = size_max(floats, packing_floats(p, l, kind, training));
    }
    return floats;
}

/* A card pads the factors of a layer's forward, and of the two products of its backward. */
static size_t scratch_floats(const pass *p, bool training) {
    const network *n = p->network;
    const card_operations *card = p->device->card;
    size_t floats = largest_tensor(p, training);
    for (const layer *l = n->layers; card && l < n->layers + n->layer_count; l++) {
        if (!l->weight)
            continue;
        uint32_t rows = (uint32_t)size_max(p->sets[n->tensors[l->input.tensor].domain].count,
                                           p->sets[n->tensors[l->output.tensor].domain].count);
        uint32_t inputs = l->weight->columns, outputs = l->weight->rows;
        floats = size_max(floats, card->product_floats(rows, inputs, outputs));
        if (training)
            floats = size_max(floats, size_max(card->product_floats(outputs, rows, inputs),
                                               card->product_floats(rows, outputs, inputs)));
    }
    perceptron_shape shape = n->perceptron;
    for (; card && shape.layers > 0 && shape.precision <= PRECISION_FP16; shape.precision++)
        floats = size_max(floats, card->perceptron_scratch_floats(&shape, p->sets[EXAMPLES].count));
    return floats;
}

/* Gradients come first, because `by_key` must reach them with 32 bits. */
static size_t place_arrays(pass *p, bool training, void *base) {
    const network *n = p->network;
    layout l = {base, 0};
    for (tensor_id id = 0; training && id < n->tensor_count; id++)
        p->gradients[id] = place(&l, gradient_floats(p, &n->tensors[id], training));
    for (tensor_id id = TENSOR_LOGIT + 1; id < n->tensor_count; id++)
        p->values[id] = place(&l, value_floats(p, &n->tensors[id], training));
    p->spare_row = place(&l, widest_tensor(n));
    p->scratch = place(&l, scratch_floats(p, training));
    if (training || p->packs_weights)
        p->packing = place(&l, largest_packing(p, training));
    return size_max(l.used, 1);
}

bool pass_reserve(pass *p, bool training, error *err) {
    size_t bytes = place_arrays(p, training, NULL);
    if (training && bytes / 2 / sizeof(float) > UINT32_MAX)
        return fail(
            err, ERROR_FAILED,
            "a part of the batch needs %zu MiB; raise train.micro_batches, or set it to auto",
            bytes >> 20);
    if (!device_buffer_reserve(&p->memory, p->stream, bytes, err))
        return false;
    place_arrays(p, training, p->memory.data);
    return true;
}

static void run_layers(pass *p, uint32_t first, uint32_t end) {
    for (uint32_t i = first; i < end; i++)
        if (!p->mode.is_looked_up || !p->network->layers[i].is_in_lookup)
            p->network->layers[i].kind->forward(&p->network->layers[i], p);
}

static bool fuses_perceptron(const pass *p) {
    const perceptron_shape *shape = &p->weights->pool->perceptron;
    return shape->layers > 0 && !p->mode.training && p->mode.precision == shape->precision;
}

static void run_perceptron(const pass *p) {
    slice x = p->network->layers[p->network->perceptron_layer].input;
    p->device->card->perceptron(p->stream,
                                &(perceptron_args){.shape = &p->weights->pool->perceptron,
                                                   .packed = p->weights->packed_storage,
                                                   .x = p->values[x.tensor] + x.first,
                                                   .x_stride = p->network->tensors[x.tensor].width,
                                                   .rows = p->sets[EXAMPLES].count,
                                                   .logits = p->values[TENSOR_LOGIT],
                                                   .scratch = p->scratch});
}

static row_set block_of(row_set whole, uint32_t first, uint32_t most) {
    whole.count = (uint32_t)size_min(most, whole.count - first);
    whole.by_example.items += first;
    whole.examples += first;
    if (whole.shared_length > 0)
        whole.positions += first;
    return whole;
}

/* The layers see each block as if it were all of the history's rows. */
static void score_in_blocks(pass *p, const history *h) {
    row_set whole[MOST_DOMAINS];
    float *scores = p->values[h->scores];
    size_t bytes = (h->end_domain - h->first_domain) * sizeof *whole;
    memcpy(whole, p->sets + h->first_domain, bytes);
    for (uint32_t row = 0; row < whole[0].count; row += p->sets[h->first_domain].count) {
        for (uint32_t domain = h->first_domain; domain < h->end_domain; domain++)
            p->sets[domain] = block_of(whole[domain - h->first_domain], row, block_rows(p));
        p->values[h->scores] = scores + row;
        run_layers(p, h->first_layer, h->end_layer);
    }
    memcpy(p->sets + h->first_domain, whole, bytes);
    p->values[h->scores] = scores;
}

void pass_forward(pass *p) {
    const network *n = p->network;
    uint32_t done = 0;
    p->has_logit = p->mode.is_looked_up;
    for (uint32_t domain = FIRST_HISTORY; !p->mode.training && domain < n->domain_count;
         domain = n->histories[domain].end_domain) {
        run_layers(p, done, n->histories[domain].first_layer);
        score_in_blocks(p, &n->histories[domain]);
        done = n->histories[domain].end_layer;
    }
    run_layers(p, done, fuses_perceptron(p) ? n->perceptron_layer : n->layer_count);
    if (fuses_perceptron(p))
        run_perceptron(p);
}

void pass_backward(pass *p) {
    assert(p->mode.training);
    memset(p->has_gradient, 0, p->network->tensor_count * sizeof *p->has_gradient);
    for (uint32_t i = p->network->layer_count; i-- > 0;)
        p->network->layers[i].kind->backward(&p->network->layers[i], p);
}
