/* DIN's pooling. Its tensors have a row for each id of a history, so nothing is padded or masked.
 *
 *     [q, k, q - k, q k] -> layers -> score;   output = the sum of share * score * k
 *
 * Histories that share their attention put those four side by side, and take the same scores. A
 * layer's `number` is its history's domain. */
#include "model/network/layers/layers.h"

#include "model/network/views.h"

#include <string.h>

enum { QUERY, KEY, DIFFERENCE, PRODUCT, QUARTERS };

static view quarter(view all, uint32_t which) {
    uint32_t width = all.columns / QUARTERS;
    return view_part(all, which * width, width);
}

/* Each example's row of `out` is the sum of its history's rows. */
static void sum_by_example(const pass *p, const row_set *set, view rows, const float *weights,
                           view out) {
    p->device->gather_sum(p->stream, &(gather_sum_args){.offsets = set->by_example.offsets,
                                                        .row_step = 1,
                                                        .sum_step = 1,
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

static void compare_forward(const layer *self, pass *p) {
    const row_set *set = &p->sets[self->number];
    view target = value_of(p, self->input), out = claim_output(p, self->output);
    view q = quarter(out, QUERY), k = quarter(out, KEY);
    take_rows(p, q, target.data, target.stride, set->examples);
    take_rows(p, k, p->table_rows, p->table_row_stride, set->by_example.items);
    MAP(p, MAP_SUBTRACT, quarter(out, DIFFERENCE), q, k);
    MAP(p, MAP_MULTIPLY, quarter(out, PRODUCT), q, k);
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
    return (view){(float *)set->by_example.weights, 1, set->count, 1, false};
}

/* The input is the keys, the second input their scores, and what is kept their weights. */
static void pool_forward(const layer *self, pass *p) {
    const row_set *set = &p->sets[self->number];
    view weights = claim_output(p, self->kept);
    MAP(p, MAP_MULTIPLY, weights, value_of(p, self->second_input), shares_of(set));
    sum_by_example(p, set, value_of(p, self->input), weights.data, claim_output(p, self->output));
}

/* A weight's gradient is the dot product of its key and its example's gradient. */
static void pool_backward(const layer *self, pass *p) {
    const row_set *set = &p->sets[self->number];
    uint32_t width = self->input.width;
    view dy = gradient_of(p, self->output), pair = scratch_view(p, set->count, 2 * width);
    view spread = view_part(pair, 0, width);
    /* The scratch holds a tensor of all four quarters, so there is room after the pairs. */
    view dots = {pair.data + pair.rows * pair.stride, 1, set->count, 1, false};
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

void add_attention(network *n, const feature_settings *sequence) {
    static const layer_kind compare = {compare_forward, compare_backward};
    static const layer_kind pool = {pool_forward, pool_backward};
    uint32_t first = n->domain_count, width = QUARTERS * add_histories(n, sequence);
    if (n->failed)
        return;
    slice compared =
        add_tensor(n, (tensor){.domain = first, .width = width, .gradient_width = width});
    for (uint32_t domain = first, column = 0; domain < n->domain_count; domain++) {
        const feature_settings *f = n->histories[domain].feature;
        slice own = slice_part(compared, column, QUARTERS * f->width);
        name_columns_after(n, own, f->name);
        n->histories[domain].keys = slice_part(own, KEY * f->width, f->width);
        add_layer(n, (layer){&compare, vector_of(n, f->attends), .output = own, .number = domain});
        column += own.width;
    }
    slice scores = add_scores(n, sequence, compared);
    for (uint32_t domain = first; domain < n->domain_count; domain++) {
        const history *h = &n->histories[domain];
        slice weights = add_tensor(n, (tensor){.domain = first, .width = 1});
        add_layer(n, (layer){&pool, h->keys, scores, vector_of(n, h->feature), .kept = weights,
                             .number = domain});
    }
}
