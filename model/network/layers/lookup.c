/* The layers that read embedding rows, and give them their gradient. */
#include "model/network/layers/layers.h"

#include "base/hash.h"
#include "model/network/views.h"

static const feature_settings *field_at(const network *n, size_t place) {
    return n->settings->fields.items[place];
}

/* Pools `per_sum` fields at a time, from a column of the rows on. */
static void pool_run(const pass *p, field_run run, uint32_t per_sum, uint32_t column, view out) {
    uint32_t sums = run.count / per_sum, fields = (uint32_t)p->network->settings->fields.count;
    bool shared = p->shared_offsets && field_at(p->network, run.first)->context;
    p->device->gather_sum(
        p->stream, &(gather_sum_args){
                       .offsets = (shared ? p->shared_offsets : p->by_field.offsets) + run.first,
                       .row_step = shared ? 0 : fields,
                       .sum_step = per_sum,
                       .items = p->by_field.items,
                       .weights = p->by_field.weights,
                       .source = p->table_rows + column,
                       .source_stride = p->table_row_stride,
                       .out = out.data,
                       .out_stride = out.stride,
                       .rows = out.rows,
                       .sums_per_row = sums,
                       .width = out.columns / sums,
                       .accumulate = out.accumulate});
}

static void sum_uses(const pass *p, size_t list, uint32_t column, uint32_t width) {
    p->device->gather_sum(p->stream,
                          &(gather_sum_args){.offsets = p->by_key.offsets + list * p->key_count,
                                             .row_step = 1,
                                             .sum_step = 1,
                                             .items = p->by_key.items,
                                             .weights = p->by_key.weights,
                                             .source = p->memory.data,
                                             .source_stride = 1,
                                             .out = p->table_gradient + column,
                                             .out_stride = row_weight_count(p->network->settings),
                                             .rows = p->key_count,
                                             .sums_per_row = 1,
                                             .width = width,
                                             .accumulate = true});
}

/* A run is all context, or has none. */
static void extend_runs(const network *n, field_runs *runs, uint32_t place, bool may_join) {
    size_t last = runs->count - 1;
    if (runs->count > 0 && may_join && runs->items[last].first + runs->items[last].count == place &&
        field_at(n, place - 1)->context == field_at(n, place)->context)
        runs->items[last].count++;
    else
        runs->items[runs->count++] = (field_run){place, 1};
}

static void wide_forward(const layer *self, pass *p) {
    const network *n = p->network;
    for (size_t i = 0; i < n->wide_runs.count; i++)
        pool_run(p, n->wide_runs.items[i], n->wide_runs.items[i].count, n->settings->widest_dim,
                 claim_output(p, self->output));
}

static void wide_backward(const layer *self, pass *p) {
    (void)self;
    sum_uses(p, p->network->widths.count, p->network->settings->widest_dim, 1);
}

static uint32_t count_numbers(const network *n, feature_use use) {
    uint32_t count = 0;
    for (size_t i = 0; i < n->settings->numbers.count; i++)
        count += n->settings->numbers.items[i]->use == use;
    return count;
}

slice deep_numbers(const network *n) {
    return (slice){TENSOR_NUMBERS, 0, count_numbers(n, USE_DEEP) + count_numbers(n, USE_BOTH)};
}

bool deep_numbers_are_context(const network *n) {
    for (size_t i = 0; i < deep_numbers(n).width; i++)
        if (!n->settings->numbers.items[i]->context)
            return false;
    return true;
}

void add_wide(network *n) {
    static const layer_kind kind = {wide_forward, wide_backward};
    slice numbers = {TENSOR_NUMBERS, count_numbers(n, USE_DEEP),
                     count_numbers(n, USE_BOTH) + count_numbers(n, USE_WIDE)};
    add_linear(n, (linear_options){"wide", numbers, LOGIT, .bias = true, .start = START_AT_ZERO});
    n->intercept = n->layers[WIDE_LAYER].bias;
    n->layers[WIDE_LAYER].is_in_lookup = true;
    for (uint32_t place = 0; place < n->settings->fields.count; place++)
        if (field_at(n, place)->use != USE_DEEP)
            extend_runs(n, &n->wide_runs, place, true);
    if (n->wide_runs.count > 0)
        add_layer(n, (layer){.kind = &kind, .output = LOGIT, .is_in_lookup = true});
}

slice vector_of(const network *n, const feature_settings *f) {
    return (slice){n->vectors, n->fields[f->place].column, f->width};
}

static void vectors_forward(const layer *self, pass *p) {
    (void)self;
    const network *n = p->network;
    for (size_t i = 0; i < n->vector_runs.count; i++) {
        field_run run = n->vector_runs.items[i];
        slice vectors = vector_of(n, field_at(n, run.first));
        vectors.width *= run.count;
        pool_run(p, run, 1, 0, claim_output(p, vectors));
    }
}

/* The uses include the histories' ids. A factorisation machine's only vector has no gradient. */
static void vectors_backward(const layer *self, pass *p) {
    const width_list *widths = &p->network->widths;
    for (size_t list = 0; p->has_gradient[self->output.tensor] && list < widths->count; list++)
        sum_uses(p, list, 0, widths->items[list]);
}

static uint32_t list_of_width(network *n, uint32_t width) {
    uint32_t list = 0;
    while (list < n->widths.count && n->widths.items[list] != width)
        list++;
    if (list == n->widths.count)
        n->widths.items[n->widths.count++] = width;
    return list;
}

/* Returns the width of all vectors together. */
static uint32_t plan_vectors(network *n) {
    uint32_t column = 0;
    for (uint32_t place = 0; place < n->settings->fields.count; place++) {
        const feature_settings *f = field_at(n, place);
        if (f->width == 0)
            continue;
        n->fields[place] = (field_plan){.column = column, .list = list_of_width(n, f->width)};
        column += f->width;
        if (!f->attends)
            extend_runs(n, &n->vector_runs, place,
                        place > 0 && field_at(n, place - 1)->width == f->width);
    }
    return column;
}

/* A history's vector depends on its target, and ends the stretch. */
static uint32_t width_of_context(const network *n) {
    uint32_t width = 0;
    for (size_t place = 0; place < n->settings->fields.count; place++) {
        const feature_settings *f = field_at(n, place);
        if (!f->context || f->attends)
            break;
        width += f->width;
    }
    return width;
}

/* A feature can give several stretches of columns, and each needs a name of its own. */
typedef enum { OF_FEATURE, OF_BUCKET, OF_PRODUCT } column_source;

static uint64_t column_name(const feature_settings *f, column_source source) {
    return hash_bytes(f->name, strlen(f->name)) + source;
}

slice add_vectors(network *n, uint32_t spare) {
    static const layer_kind kind = {vectors_forward, vectors_backward};
    uint32_t width = plan_vectors(n);
    slice all = add_tensor_beside(n, LOGIT, width + spare);
    n->vectors = all.tensor;
    add_layer(n, (layer){.kind = &kind, .output = all, .is_in_lookup = true});
    for (size_t place = 0; place < n->settings->fields.count; place++) {
        const feature_settings *f = field_at(n, place);
        name_columns(n, vector_of(n, f), column_name(f, f->bucket_of ? OF_BUCKET : OF_FEATURE));
        if (f->attends && n->fields[place].domain == EXAMPLES)
            add_attention(n, f);
    }
    return all;
}

static uint32_t product_width(const network *n, const feature_settings *f) {
    return n->settings->model.target_product && f->attends ? f->width : 0;
}

/* A perceptron is slow to learn products, and they tell whether a history is like its target. */
static void add_target_products(network *n, slice products) {
    for (uint32_t place = 0, column = 0; place < n->settings->fields.count; place++) {
        const feature_settings *f = field_at(n, place);
        slice own = slice_part(products, column, product_width(n, f));
        if (own.width == 0)
            continue;
        name_columns(n, own, column_name(f, OF_PRODUCT));
        add_multiply(n, vector_of(n, f), vector_of(n, f->attends), own);
        column += own.width;
    }
}

slice add_embedding(network *n) {
    uint32_t products = 0;
    for (uint32_t place = 0; place < n->settings->fields.count; place++)
        products += product_width(n, field_at(n, place));
    slice numbers = deep_numbers(n), all = add_vectors(n, products + numbers.width);
    uint32_t vectors = all.width - numbers.width;
    if (!n->failed)
        add_target_products(n, slice_part(all, vectors - products, products));
    tensor *t = &n->tensors[all.tensor];
    t->gradient_width = t->numbers_first = vectors;
    t->context_width = width_of_context(n);
    t->numbers_width = numbers.width;
    t->numbers_are_context = deep_numbers_are_context(n);
    for (uint32_t i = 0; i < numbers.width; i++)
        name_columns_after(n, slice_part(all, vectors + i, 1), n->settings->numbers.items[i]->name);
    if (numbers.width > 0) {
        add_copy(n, numbers, slice_part(all, vectors, numbers.width));
        n->layers[n->layer_count - 1].is_in_lookup = true;
    }
    return all;
}
