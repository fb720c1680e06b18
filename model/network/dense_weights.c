#include "model/network/dense_weights.h"

#include "base/memory.h"

#include <assert.h>

/* Over fewer inputs, making the bytes takes as long as they save. */
enum { LEAST_WIDTH_FOR_INT8 = 32 };

static void add_stretch(product_plan *plan, product_stretch s) {
    assert(plan->count < MOST_STRETCHES);
    if (s.precision == PRECISION_INT8 &&
        (s.width < LEAST_WIDTH_FOR_INT8 || s.width > MOST_INT8_DEPTH))
        s.precision = PRECISION_FP32;
    if (s.width > 0)
        plan->stretches[plan->count++] = s;
}

/* Numbers can be of any size, and on one scale with them the vectors would all round to zero. */
static void plan_int8(product_plan *plan, const tensor *t, uint32_t context) {
    product_stretch numbers = {t->numbers_first, t->numbers_width, PRECISION_FP32,
                               .of_context = t->numbers_are_context};
    uint32_t first = numbers.first == 0 ? numbers.width : context;
    product_stretch rest = {first, t->width - numbers.width - context, .precision = PRECISION_INT8};
    add_stretch(plan, (product_stretch){0, context, PRECISION_INT8, .of_context = true});
    add_stretch(plan, numbers);
    add_stretch(plan, rest);
}

static product_plan plan_comparison(const layer *l, precision_kind precision) {
    uint32_t width = l->input.width, first = l->output.first,
             difference = first + DIFFERENCE * width;
    product_plan plan = {0};
    add_stretch(&plan, (product_stretch){first + QUERY * width, width, precision, .fold = MAP_ADD,
                                         .folded = difference});
    add_stretch(&plan, (product_stretch){first + KEY * width, width, precision,
                                         .fold = MAP_SUBTRACT, .folded = difference});
    add_stretch(&plan, (product_stretch){first + PRODUCT * width, width, .precision = precision});
    return plan;
}

product_plan product_plan_of(const network *n, const layer *l, precision_kind precision) {
    const tensor *t = &n->tensors[l->input.tensor];
    product_plan plan = {0};
    if (!l->weight || t->is_comparison)
        return plan;
    precision = product_precision(l, precision);
    if (n->tensors[l->output.tensor].is_comparison)
        return plan_comparison(l, precision);
    if (l->weight->rows == 1 || l->input.tensor == TENSOR_NUMBERS) {
        precision = precision == PRECISION_INT8 ? PRECISION_FP32 : precision;
        return (product_plan){{{0, l->input.width, .precision = precision}}, 1};
    }
    assert(l->input.first == 0 && l->input.width == t->width);
    if (precision == PRECISION_INT8) {
        plan_int8(&plan, t, t->context_width);
    } else {
        add_stretch(&plan, (product_stretch){0, t->context_width, precision, .of_context = true});
        add_stretch(&plan, (product_stretch){t->context_width, t->width - t->context_width,
                                             .precision = precision});
    }
    plan.stretches[plan.count - 1].of_context = false;
    return plan;
}

void dense_pool_init(dense_pool *pool, const network *n, const backend *device,
                     precision_kind precision) {
    *pool = (dense_pool){.network = n, .device = device, .precision = precision};
    if (device->card) {
        pool->perceptron = n->perceptron;
        pool->perceptron.precision = precision;
    }
    pthread_mutex_init(&pool->lock, NULL);
}

static void free_set(dense_weights *w) {
    w->pool->device->release(w->values);
    w->pool->device->release(w->packed_storage);
    free(w);
}

void dense_pool_destroy(dense_pool *pool) {
    while (pool->free_sets) {
        dense_weights *w = pool->free_sets;
        pool->free_sets = w->next_free;
        free_set(w);
    }
    pthread_mutex_destroy(&pool->lock);
}

/* Folded weights come first, and what follows them stays aligned. */
static size_t folded_floats(const layer *l, product_stretch s) {
    size_t floats = s.fold == MAP_ZERO ? 0 : (size_t)s.width * l->weight->rows;
    return round_up(floats, BACKEND_ALIGNMENT / sizeof(float));
}

static size_t stretch_floats(const backend *device, const layer *l, product_stretch s) {
    return folded_floats(l, s) + device->packed_floats(s.width, l->weight->rows, s.precision);
}

size_t plan_floats(const backend *device, const network *n, const layer *l,
                   precision_kind precision) {
    product_plan plan = product_plan_of(n, l, precision);
    size_t floats = 0;
    for (uint32_t part = 0; part < plan.count; part++)
        floats += stretch_floats(device, l, plan.stretches[part]);
    return floats;
}

static size_t perceptron_floats(const dense_pool *pool) {
    if (pool->perceptron.layers == 0)
        return 0;
    return round_up(pool->device->card->packed_perceptron_floats(&pool->perceptron),
                    BACKEND_ALIGNMENT / sizeof(float));
}

static size_t all_packed_floats(const dense_pool *pool) {
    const network *n = pool->network;
    size_t floats = perceptron_floats(pool) + 1;
    for (uint32_t i = 0; i < n->layer_count; i++)
        floats += plan_floats(pool->device, n, &n->layers[i], pool->precision);
    return floats;
}

static dense_weights *create_set(dense_pool *pool, error *err) {
    dense_weights *w = memory_zeroed(1, sizeof *w, err);
    if (!w)
        return NULL;
    w->pool = pool;
    w->values = pool->device->allocate(pool->network->floats * sizeof(float), err);
    w->packed_storage = pool->device->allocate(all_packed_floats(pool) * sizeof(float), err);
    if (w->values && w->packed_storage)
        return w;
    free_set(w);
    return NULL;
}

dense_weights *dense_pool_take(dense_pool *pool, error *err) {
    pthread_mutex_lock(&pool->lock);
    dense_weights *w = pool->free_sets;
    if (w)
        pool->free_sets = w->next_free;
    uint64_t serial = ++pool->serials;
    pthread_mutex_unlock(&pool->lock);
    w = w ? w : create_set(pool, err);
    if (!w)
        return NULL;
    w->serial = serial;
    return dense_weights_pin(w);
}

matrix pack_stretch(stream *s, const float *parameters, const layer *l, product_stretch own,
                    float *storage) {
    const parameter *w = l->weight;
    const float *weights = parameters + w->offset;
    matrix b = {weights + own.first, own.width, w->rows, w->columns, .transposed = true};
    if (own.fold != MAP_ZERO) {
        s->backend->map(s, &(map_args){.rule = {.kind = own.fold},
                                       .in = {{.data = b.data, .stride = w->columns},
                                              {.data = weights + own.folded, .stride = w->columns}},
                                       .out = storage,
                                       .out_stride = own.width,
                                       .rows = w->rows,
                                       .columns = own.width});
        b.data = storage;
        b.stride = own.width;
    }
    return s->backend->pack(s, b, own.precision, storage + folded_floats(l, own));
}

/* The layers without weights are dropout's. */
static void pack_perceptron(dense_weights *w, stream *s) {
    const network *n = w->pool->network;
    const layer *output = &n->layers[n->layer_count - 1];
    perceptron_weights weights = {.output_weights = w->values + output->weight->offset};
    uint32_t count = 0;
    for (const layer *l = &n->layers[n->perceptron_layer]; l < output; l++) {
        if (!l->weight)
            continue;
        weights.weights[count] = w->values + l->weight->offset;
        weights.biases[count++] = w->values + l->bias->offset;
    }
    assert(count == n->perceptron.layers);
    s->backend->card->pack_perceptron(s, &w->pool->perceptron, &weights, w->packed_storage);
}

void dense_weights_pack(dense_weights *w, stream *s) {
    const network *n = w->pool->network;
    float *storage = w->packed_storage + perceptron_floats(w->pool);
    if (w->pool->perceptron.layers > 0)
        pack_perceptron(w, s);
    for (uint32_t i = 0; i < n->layer_count; i++) {
        const layer *l = &n->layers[i];
        product_plan plan = product_plan_of(n, l, w->pool->precision);
        for (uint32_t part = 0; part < plan.count; part++) {
            product_stretch own = plan.stretches[part];
            w->packed[i][part] = pack_stretch(s, w->values, l, own, storage);
            storage += stretch_floats(s->backend, l, own);
        }
    }
}

static void copy_floats(stream *s, float *out, const float *source, size_t count) {
    s->backend->copy_rows(
        s, &(copy_rows_args){.source = source, .out = out, .count = 1, .width = (uint32_t)count});
}

void dense_weights_copy(dense_weights *to, const dense_weights *from, stream *s) {
    copy_floats(s, to->values, from->values, to->pool->network->floats);
    copy_floats(s, to->packed_storage, from->packed_storage, all_packed_floats(to->pool));
}

dense_weights *dense_weights_pin(dense_weights *w) {
    atomic_fetch_add(&w->pins, 1);
    return w;
}

void dense_weights_unpin(dense_weights *w) {
    assert(!w || w->pins > 0);
    if (!w || atomic_fetch_sub(&w->pins, 1) > 1)
        return;
    dense_pool *pool = w->pool;
    pthread_mutex_lock(&pool->lock);
    w->next_free = pool->free_sets;
    pool->free_sets = w;
    pthread_mutex_unlock(&pool->lock);
}
