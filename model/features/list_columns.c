#include "model/features/list_columns.h"

#include "model/features/list_text.h"
#include "model/features/values.h"

#include <math.h>

typedef struct {
    const list_input *in;
    list_column *out;
    bool is_weighted;
    float weight;     /* of the value that is being split */
    size_t weighed;   /* the next id that the column of weights gives one to */
    size_t unmatched; /* the example's weights beyond its ids, other than padding */
} builder;

static span separator_of(const feature_settings *f) {
    return span_of(f->separator ? f->separator : PRINTED_LIST);
}

bool list_column_is_needed(const list_input *in) {
    if (in->weights && in->weights->count > 0)
        return true;
    if (!in->splits_ids || in->ids->kind != VALUES_TOKENS)
        return false;
    span separator = separator_of(in->feature);
    for (size_t i = 0; i < in->ids->count; i++)
        if (!list_text_is_one_value(token_text(in->ids->tokens[i]), separator))
            return true;
    return false;
}

static inline bool make_room(list_column *out, error *err) {
    size_t count = out->view.count + 1;
    if (count > MOST_IDS_IN_A_BLOCK)
        return fail(err, ERROR_INVALID, "the rows hold over %d ids", MOST_IDS_IN_A_BLOCK);
    return (count <= out->values.capacity && count <= out->id_weights.capacity) ||
           (array_reserve(&out->values, count, err) && array_reserve(&out->id_weights, count, err));
}

static inline bool add_value(builder *b, const void *value, size_t size, float weight, error *err) {
    list_column *out = b->out;
    if (!make_room(out, err))
        return false;
    memcpy((char *)out->values.items + out->view.count * size, value, size);
    out->id_weights.items[out->view.count++] = weight;
    b->is_weighted |= weight != 1.0f;
    return true;
}

/* An empty value holds its place only where weights, or another history, go by place. */
static bool take_id(void *context, span text, span weight_text, error *err) {
    builder *b = context;
    token id = token_of(text), given = token_of(weight_text);
    column alone = column_of_token(&given);
    float weight = 1.0f;
    if (given.size > 0 && !value_as_id_weight(&alone, 0, &weight, err))
        return false;
    return (id.size == 0 && !b->in->weights && !b->in->feature->keeps_places) ||
           add_value(b, &id, sizeof id, b->weight * weight, err);
}

static bool add_ids(builder *b, size_t index, error *err) {
    const column *c = b->in->ids;
    size_t size = column_value_size(c);
    b->weight = c->id_weights ? c->id_weights[index] : 1.0f;
    if (!b->in->splits_ids || c->kind != VALUES_TOKENS || c->tokens[index].origin != TOKEN_TEXT)
        return add_value(b, (const char *)c->any + index * size, size, b->weight, err);
    list_reader reader = {separator_of(b->in->feature), &b->out->text, take_id, b};
    return list_text_split(&reader, token_text(c->tokens[index]), err);
}

static bool apply_weight(builder *b, const column *c, size_t index, error *err) {
    float weight;
    if (b->weighed >= b->out->view.count) {
        b->weighed++;
        if (!value_as_number(c, index, &weight, err))
            return false;
        b->unmatched += fabsf(weight) > 0;
        return true;
    }
    if (!value_as_id_weight(c, index, &weight, err))
        return false;
    b->out->id_weights.items[b->weighed++] *= weight;
    b->is_weighted |= weight != 1.0f;
    return true;
}

static bool take_weight(void *context, span text, span no_weight, error *err) {
    (void)no_weight;
    token weight = token_of(text);
    column alone = column_of_token(&weight);
    return apply_weight(context, &alone, 0, err);
}

static bool add_weights(builder *b, size_t index, error *err) {
    const column *c = b->in->weights;
    if (c->kind != VALUES_TOKENS)
        return apply_weight(b, c, index, err);
    list_reader reader = {separator_of(b->in->feature), &b->out->text, take_weight, b};
    return list_text_split(&reader, token_text(c->tokens[index]), err);
}

static bool is_blank(const column *c, size_t index) {
    float number;
    error ignored;
    return value_as_number(c, index, &number, &ignored) && isnan(number);
}

/* An example may have no weights. Otherwise each id needs one, except empty values at the end. */
static bool check_counts(builder *b, size_t first, error *err) {
    column *view = &b->out->view;
    size_t count = view->count;
    view->any = b->out->values.items;
    while (count > b->weighed && is_blank(view, count - 1))
        count--;
    return b->weighed == first || (b->unmatched == 0 && b->weighed >= count) ||
           fail(err, ERROR_INVALID, "has %zu ids, but %s has %zu weights", count - first,
                b->in->feature->weights, b->weighed - first);
}

typedef struct {
    size_t first, end;
} value_range;

/* `above` is the range of the example before. */
static value_range range_in_example(const column *c, uint32_t example, value_range above) {
    size_t first = c->shared ? 0 : above.end;
    return (value_range){first, first + column_length_at(c, example)};
}

static bool weigh_list(builder *b, size_t first, value_range weights, error *err) {
    const column *c = b->in->weights;
    size_t count = weights.end - weights.first;
    if (b->out->view.count == first || (count == 1 && is_blank(c, weights.first)))
        return true;
    b->weighed = first;
    b->unmatched = 0;
    for (size_t i = weights.first; i < weights.end; i++)
        if (!add_weights(b, i, err))
            return false;
    return check_counts(b, first, err);
}

static bool add_list(builder *b, value_range ids, value_range weights, error *err) {
    list_column *out = b->out;
    size_t first = out->view.count;
    for (size_t i = ids.first; i < ids.end; i++)
        if (!add_ids(b, i, err))
            return false;
    out->lengths.items[out->view.length_count++] = (uint32_t)(out->view.count - first);
    return !b->in->weights || weigh_list(b, first, weights, err);
}

bool list_column_build(list_column *out, const list_input *in, uint32_t *example, error *err) {
    bool shared = in->ids->shared && (!in->weights || in->weights->shared);
    uint32_t examples = shared ? 1 : in->examples;
    builder b = {.in = in, .out = out};
    value_range ids = {0}, weights = {0};
    out->view = (column){.name = in->ids->name, .kind = in->ids->kind, .shared = shared};
    arena_reset(&out->text);
    *example = 0;
    if (!array_reserve(&out->lengths, examples, err))
        return false;
    for (; *example < examples; ++*example) {
        ids = range_in_example(in->ids, *example, ids);
        weights = in->weights ? range_in_example(in->weights, *example, weights) : weights;
        if (!add_list(&b, ids, weights, err))
            return false;
    }
    out->view.any = out->values.items;
    out->view.lengths = out->lengths.items;
    out->view.id_weights = b.is_weighted ? out->id_weights.items : NULL;
    return true;
}

void list_column_free(list_column *c) {
    free(c->values.items);
    free(c->lengths.items);
    free(c->id_weights.items);
    arena_free(&c->text);
}
