/* DIN's pooling. Its tensors have a row for each id of a history, so nothing is padded or masked.
 *
 *     [q, k, q - k, q k] -> layers -> score;   output = the sum of share * score * k
 *
 * Histories that share their attention put those four side by side, and take the same scores. A
 * layer's `number` is its history's domain.
 *
 * The first product, by the weights [A, B, C, D], is regrouped as
 *
 *     (bias + (A + C) q)  +  (B - C) k  +  D (q k)
 *
 * The first term is computed once for each example, and the second once for each id of a history
 * that the examples share. The sums are added in one order either way, so sharing changes no bit.
 * The backward is that of the plain product, so only training fills in all four quarters. */
#include "model/network/layers/layers.h"

#include "model/network/layers/linear.h"

#include <string.h>

static view quarter(view all, uint32_t which) {
    uint32_t width = all.columns / QUARTERS;
    return view_part(all, which * width, width);
}

/* The vector of each of a history's ids. */
static view keys_of(const pass *p, const row_set *set, uint32_t width) {
    return (view){(float *)p->table_rows, p->table_row_stride, set->count, width,
                  .picked = set->by_example.items};
}

/* Each example's row of `out` is the sum of its history's rows. */
static void sum_by_example(const pass *p, const row_set *set, view rows, const float *weights,
                           view out) {
    p->device->gather_sum(p->stream, &(gather_sum_args){.offsets = set->by_example.offsets,
                                                        .row_step = 1,
                                                        .sum_step = 1,
                                                        .items = rows.picked,
                                                        .weights = weights,
                                                        .source = rows.data,
                                                        .source_stride = rows.stride,
                                                        .out = out.data,
                                                        .out_stride = out.stride,
                                                        .rows = out.rows,
                                                        .sums_per_row = 1,
                                                        .width = out.columns,
                                                        .accumulate = out.accumulate});
}

static const layer *compare_layer_of(const pass *p, uint32_t domain) {
    return &p->network->layers[p->network->histories[domain].compare_layer];
}

static uint32_t end_domain_of(const layer *self, const pass *p) {
    return p->network->histories[self->number].end_domain;
}

/* Sums the terms of the queries into the output, and those of shared keys into what is kept. The
 * second input is room for those keys. */
static void prepare_forward(const layer *self, pass *p) {
    stretch_views queries = {.start = parameter_row(p, self->bias),
                             .out = claim_output(p, self->output)};
    stretch_views keys = {.out = claim_output(p, self->kept)};
    keys.out.rows = p->sets[self->number].shared_length;
    for (uint32_t domain = self->number; domain < end_domain_of(self, p); domain++) {
        const layer *compare = compare_layer_of(p, domain);
        queries.x = value_of(p, compare->input);
        multiply_stretch(compare, p, QUERY_STRETCH, queries);
        queries.start = queries.out;
        if (keys.out.rows == 0)
            continue;
        keys.x = value_of(p, slice_part(self->second_input, 0, compare->input.width));
        keys.x.rows = keys.out.rows;
        take_rows(p, keys.x, p->table_rows, p->table_row_stride, p->sets[domain].by_example.items);
        multiply_stretch(compare, p, KEY_STRETCH, keys);
        keys.start = keys.out;
    }
}

static void prepare_backward(const layer *self, pass *p) {
    (void)self, (void)p;
}

static void compare_forward(const layer *self, pass *p) {
    const row_set *set = &p->sets[self->number];
    view out = claim_output(p, self->output), k = keys_of(p, set, self->input.width);
    view q = picked_rows(value_of(p, self->input), set->examples);
    MAP(p, MAP_MULTIPLY, quarter(out, PRODUCT), q, k);
    if (set->shared_length == 0)
        take_rows(p, quarter(out, KEY), k.data, k.stride, k.picked);
    if (p->mode.training) {
        take_rows(p, quarter(out, QUERY), q.data, q.stride, q.picked);
        MAP(p, MAP_SUBTRACT, quarter(out, DIFFERENCE), q, k);
    }
}

/* Adds each history's product with one of its quarters to `v.start`. */
static void multiply_quarters(const layer *self, pass *p, uint32_t which, stretch_views v) {
    activation_kind at_the_end = v.activation;
    for (uint32_t domain = self->number; domain < end_domain_of(self, p); domain++) {
        const layer *compare = compare_layer_of(p, domain);
        v.x = quarter(value_of(p, compare->output), which);
        v.activation = domain + 1 == end_domain_of(self, p) ? at_the_end : ACTIVATION_NONE;
        multiply_stretch(compare, p, which == KEY ? KEY_STRETCH : PRODUCT_STRETCH, v);
        v.start = v.out;
    }
}

/* The second input is the queries' terms, and what is kept those of shared keys. */
static void first_product_forward(const layer *self, pass *p) {
    const row_set *set = &p->sets[self->number];
    view y = claim_output(p, self->output), of_keys = y;
    if (set->shared_length > 0)
        of_keys = picked_rows(value_of(p, self->kept), set->positions);
    else
        multiply_quarters(self, p, KEY, (stretch_views){.out = y});
    MAP(p, MAP_ADD, y, of_keys, picked_rows(value_of(p, self->second_input), set->examples));
    multiply_quarters(self, p, PRODUCT,
                      (stretch_views){.start = y, .out = y, .activation = self->activation});
}

/* The keys' gradient stays where it is, for the lookup's backward. */
static void compare_backward(const layer *self, pass *p) {
    view y = value_of(p, self->output), dy = gradient_of(p, self->output);
    view dq = adding_to(quarter(dy, QUERY)), dk = adding_to(quarter(dy, KEY));
    MAP(p, MAP_MULTIPLY_ADD, dq, quarter(dy, PRODUCT), quarter(y, KEY), quarter(dy, DIFFERENCE));
    MAP(p, MAP_MULTIPLY, dk, quarter(dy, PRODUCT), quarter(y, QUERY));
    MAP(p, MAP_NEGATE, dk, quarter(dy, DIFFERENCE));
    sum_by_example(p, &p->sets[self->number], dq, NULL, claim_input_gradient(p, self->input));
}

static view shares_of(const row_set *set) {
    return (view){(float *)set->by_example.weights, 1, set->count, 1, .accumulate = false};
}

/* The input is the keys, the second input their scores, and what is kept their weights. */
static void pool_forward(const layer *self, pass *p) {
    const row_set *set = &p->sets[self->number];
    view weights = claim_output(p, self->kept);
    MAP(p, MAP_MULTIPLY, weights, value_of(p, self->second_input), shares_of(set));
    sum_by_example(p, set, keys_of(p, set, self->input.width), weights.data,
                   claim_output(p, self->output));
}

/* A weight's gradient is the dot product of its key and its example's gradient. */
static void pool_backward(const layer *self, pass *p) {
    const row_set *set = &p->sets[self->number];
    uint32_t width = self->input.width;
    view dy = gradient_of(p, self->output), pair = scratch_view(p, set->count, 2 * width);
    view spread = view_part(pair, 0, width);
    /* The scratch holds a tensor of all four quarters, so there is room after the pairs. */
    view dots = {pair.data + pair.rows * pair.stride, 1, set->count, 1, .accumulate = false};
    take_rows(p, spread, dy.data, dy.stride, set->examples);
    MAP(p, MAP_COPY, view_part(pair, width, width), value_of(p, self->input));
    p->device->pair_dot(p->stream, &(pair_dot_args){.x = pair.data,
                                                    .x_stride = pair.stride,
                                                    .out = dots.data,
                                                    .out_stride = dots.stride,
                                                    .rows = set->count,
                                                    .fields = 2,
                                                    .width = width});
    MAP(p, MAP_MULTIPLY, claim_input_gradient(p, self->second_input), dots, shares_of(set));
    MAP(p, MAP_MULTIPLY, claim_input_gradient(p, self->input), spread, value_of(p, self->kept));
}

static void check_sequence(network *n, const feature_settings *f) {
    if (n->domain_count == MOST_DOMAINS)
        wiring_fails(n, "at most %d sequences may have a target", MOST_ATTENDED);
    if (f->attends->width == 0)
        wiring_fails(n, "feature %s: its target %s has `use: wide`, and so no vector", f->name,
                     f->attends->name);
    if (f->attends->width != f->width)
        wiring_fails(n, "feature %s: its dim is %u, and must be its target's, which is %u", f->name,
                     f->width, f->attends->width);
}

/* Scores start near 1, so attention starts as plain pooling. */
static slice add_scores(network *n, const feature_settings *f, slice compared) {
    const network_settings *settings = &n->settings->model;
    dotted_name name = name_within("attention", feature_attention(f));
    slice hidden = add_stack(n, compared,
                             (stack_options){.name = name.text,
                                             .widths = settings->attention,
                                             .units = settings->attention_units});
    slice scores = add_tensor_beside(n, hidden, 1);
    add_linear(n, (linear_options){name_within(name.text, "out").text, hidden, scores, .bias = true,
                                   .bias_start = 1.0f});
    return scores;
}

/* Gives each history of the attention a domain. Returns the width of their vectors together. */
static uint32_t add_histories(network *n, const feature_settings *first) {
    uint32_t width = 0, first_domain = n->domain_count;
    for (size_t place = first->place; place < n->settings->fields.count; place++) {
        const feature_settings *f = n->settings->fields.items[place];
        if (!f->attends || strcmp(feature_attention(f), feature_attention(first)) != 0)
            continue;
        check_sequence(n, f);
        if (n->failed)
            break;
        n->fields[place].domain = n->domain_count;
        n->histories[n->domain_count++] = (history){f, .first_domain = first_domain};
        width += f->width;
    }
    for (uint32_t domain = first_domain; domain < n->domain_count; domain++)
        n->histories[domain].end_domain = n->domain_count;
    return width;
}

static slice add_comparisons(network *n, uint32_t first, uint32_t width) {
    static const layer_kind compare = {compare_forward, compare_backward};
    slice compared = add_tensor(
        n,
        (tensor){.domain = first, .width = width, .gradient_width = width, .is_comparison = true});
    for (uint32_t domain = first, column = 0; domain < n->domain_count; domain++) {
        history *h = &n->histories[domain];
        const feature_settings *f = h->feature;
        slice own = slice_part(compared, column, QUARTERS * f->width);
        name_columns_after(n, own, f->name);
        h->keys = slice_part(own, KEY * f->width, f->width);
        h->compare_layer = n->layer_count;
        add_layer(n, (layer){&compare, vector_of(n, f->attends), .output = own, .number = domain});
        column += own.width;
    }
    return compared;
}

/* Shares the work of the linear layer after the comparisons with them, and with `prepare`. */
static void regroup_first_product(network *n, layer *prepare) {
    static const layer_kind kind = {first_product_forward, linear_backward};
    layer *product = &n->layers[n->histories[n->domain_count - 1].compare_layer + 1];
    tensor shared = {.domain = prepare->number, .by_position = true, .outlasts_blocks = true};
    for (layer *compare = prepare + 1; compare < product; compare++)
        compare->weight = product->weight;
    product->kind = &kind;
    product->number = prepare->number;
    prepare->bias = product->bias;
    prepare->output = product->second_input =
        add_tensor(n, (tensor){.width = product->output.width});
    shared.width = product->output.width;
    prepare->kept = product->kept = add_tensor(n, shared);
    shared.width = product->input.width / QUARTERS;
    prepare->second_input = add_tensor(n, shared);
}

void add_attention(network *n, const feature_settings *sequence) {
    static const layer_kind prepare = {prepare_forward, prepare_backward};
    static const layer_kind pool = {pool_forward, pool_backward};
    uint32_t first = n->domain_count, width = QUARTERS * add_histories(n, sequence);
    if (n->failed)
        return;
    history *lead = &n->histories[first];
    add_layer(n, (layer){.kind = &prepare, .number = first});
    lead->first_layer = n->layer_count;
    slice scores = add_scores(n, sequence, add_comparisons(n, first, width));
    lead->end_layer = n->layer_count;
    lead->scores = scores.tensor;
    n->tensors[scores.tensor].outlasts_blocks = true;
    regroup_first_product(n, &n->layers[lead->first_layer - 1]);
    for (uint32_t domain = first; domain < n->domain_count; domain++) {
        const history *h = &n->histories[domain];
        slice weights =
            add_tensor(n, (tensor){.domain = first, .width = 1, .outlasts_blocks = true});
        add_layer(n, (layer){&pool, h->keys, scores, vector_of(n, h->feature), .kept = weights,
                             .number = domain});
    }
}
