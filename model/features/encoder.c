#include "model/features/derived_ids.h"
#include "model/features/encoder_internal.h"

#include <assert.h>

bool encoder_reserve(encoder *e, size_t examples, size_t more_ids, batch *out, error *err) {
    e->ids_reserved += more_ids;
    if (e->ids_reserved > MOST_IDS_IN_A_BLOCK)
        return fail(err, ERROR_INVALID, "the rows hold %zu ids, context included; the limit is %d",
                    e->ids_reserved, MOST_IDS_IN_A_BLOCK);
    if (!batch_reserve(out, examples, e->ids_reserved, err))
        return false;
    batch_fill_id_weights(out, batch_id_count(out) + e->ids_reserved - more_ids, more_ids);
    return true;
}

/* A cross is reckoned at one id for each example, and reserves any more itself. */
static bool reserve_block(encoder *e, uint32_t examples, batch *out, error *err) {
    size_t ids = 0;
    for (size_t i = 0; i < e->settings->fields.count; i++) {
        const feature_settings *f = e->settings->fields.items[i];
        const column *c = source_of(&e->sources, f)->column;
        if (f->bucket_of)
            ids += (size_t)MOST_BUCKET_IDS * examples;
        else
            ids += f->type == FEATURE_CROSS ? examples
                   : !c                     ? 0
                                            : c->count * (c->shared ? examples : 1);
    }
    e->ids_reserved = 0;
    return batch_expect_id_weights(out, e->sources.has_id_weights, err) &&
           encoder_reserve(e, examples, ids, out, err);
}

/* The square of a larger number's gradient would overflow a float. */
#define LARGEST_NUMBER 1e15f

/* sign(x) ln(1 + |x|). In doubles the sum loses nothing that a float could hold, and this is
 * several times as fast as log1pf. */
static float signed_log(float x) {
    return fabsf(x) < 0x1p-26f ? x : copysignf((float)log(1.0 + fabsf(x)), x);
}

static float known_or_signed_log(const encoder *e, float x) {
    bool is_count = x >= 0.0f && x < SMALL_COUNTS && (float)(int)x == x;
    return is_count ? e->logs[(int)x] : signed_log(x);
}

/* Takes NaN for a missing number. Only an automatic transform leaves it so. */
static inline float transformed(const encoder *e, transform_kind transform, float factor, float x) {
    if (transform == TRANSFORM_AUTO)
        return isnan(x) ? NAN : known_or_signed_log(e, x);
    x = isnan(x) ? 0.0f : x;
    return factor * (transform == TRANSFORM_LOG ? known_or_signed_log(e, x) : x);
}

static inline bool encode_number(const encoder *e, feature_source *s, uint32_t example,
                                 const feature_settings *f, float *out, error *err) {
    float x;
    if (!take_number(e, s, example, f, &x, err))
        return false;
    s->number = x;
    s->missing += isnan(x) != 0;
    *out = transformed(e, f->transform, f->factor, x);
    return f->transform == TRANSFORM_AUTO || fabsf(*out) <= LARGEST_NUMBER ||
           fail(err, ERROR_INVALID, "%g is too large to learn from as it is; set transform: auto",
                x);
}

/* A source's fast path, for all examples at once. False if some value needs a closer look. */
static bool encode_number_column(const encoder *e, feature_source *s, const feature_settings *f,
                                 uint32_t examples, float *out, size_t stride) {
    const float *numbers = s->numbers, factor = f->factor;
    const transform_kind transform = f->transform;
    uint32_t missing = 0;
    bool is_unusual = false;
    for (uint32_t example = 0; example < examples; example++) {
        float x = numbers[example] + 0.0f, y = transformed(e, transform, factor, x);
        out[example * stride] = y;
        missing += isnan(x) != 0;
        is_unusual |= !(fabsf(y) <= LARGEST_NUMBER) && !(isnan(x) && transform == TRANSFORM_AUTO);
    }
    s->missing = is_unusual ? 0 : missing;
    return !is_unusual;
}

/* Returns whether any number is left to be encoded example by example. Those lose their fast path.
 */
static bool encode_number_columns(encoder *e, uint32_t examples, batch *out) {
    size_t stride = out->numbers_per_example;
    bool are_any_left = false;
    for (size_t i = 0; i < stride; i++) {
        const feature_settings *f = e->settings->numbers.items[i];
        feature_source *s = source_of(&e->sources, f);
        float *first = out->numbers.items + out->count * stride + i;
        if (s->numbers && !encode_number_column(e, s, f, examples, first, stride))
            s->numbers = NULL;
        are_any_left |= !s->numbers;
    }
    return are_any_left;
}

static bool encode_numbers(encoder *e, const columns *input, uint32_t example, batch *out,
                           error *err) {
    float *number = out->numbers.items + (size_t)(out->count + example) * out->numbers_per_example;
    for (size_t i = 0; i < out->numbers_per_example; i++, number++) {
        const feature_settings *f = e->settings->numbers.items[i];
        feature_source *s = source_of(&e->sources, f);
        if (repeats(s, example))
            *number = *(number - out->numbers_per_example);
        else if (!s->numbers && !encode_number(e, s, example, f, number, err))
            return fail_in_example(input, example, "feature ", f->name, err);
    }
    return true;
}

/* Refuses a serve_as that no request could be scored with, before a model is trained with it. */
static bool check_served_numbers(const encoder *e, error *err) {
    for (size_t i = 0; i < e->settings->features.count; i++) {
        const feature_settings *f = &e->settings->features.items[i];
        feature_source fixed = {.column = &e->sources.fixed[i].column};
        float x;
        if (f->serve_as && f->type == FEATURE_NUMBER &&
            !(feature_gives_ids(f) ? take_number(e, &fixed, 0, f, &x, err)
                                   : encode_number(e, &fixed, 0, f, &x, err))) {
            err->kind = ERROR_USAGE;
            return fail_at(err, "feature %s: serve_as", f->name);
        }
    }
    return true;
}

/* The square of a heavier example's gradient would overflow a float. */
#define LARGEST_WEIGHT 1e9f

static bool encode_weight(const column *weights, uint32_t example, float *out, error *err) {
    if (!value_as_number(weights, example, out, err))
        return false;
    if (isnan(*out))
        *out = 1.0f;
    return (*out >= 0.0f && *out <= LARGEST_WEIGHT) ||
           fail(err, ERROR_INVALID, "%g is not a weight; use 0 to %g", *out, LARGEST_WEIGHT);
}

static bool encode_outcome(const encoder *e, const columns *input, uint32_t example, batch *out,
                           error *err) {
    const data_settings *names = &e->settings->data;
    float *label = &out->labels.items[out->count + example];
    float *weight = &out->weights.items[out->count + example];
    *label = 0.0f;
    *weight = 1.0f;
    if (input->labels && !value_as_label(input->labels, example, label, err))
        return fail_in_example(input, example, "", input->file ? names->label : "label", err);
    if (input->weights && !encode_weight(input->weights, example, weight, err))
        return fail_in_example(input, example, "",
                               input->file ? input->weights->name.data : "weight", err);
    bool is_final = input->weight_is_final && input->weight_is_final[example];
    if (input->labels && *label == 0.0f && input->negative_sample_rate > 0 && !is_final)
        *weight = (float)(*weight / input->negative_sample_rate);
    return true;
}

static bool check_outcomes(const column *c, const char *name, uint32_t examples, error *err) {
    return !c || c->count == examples ||
           fail(err, ERROR_INVALID, "there are %zu %s for %u rows", c->count, name, examples);
}

/* A step holds a row for each id, so this bounds its memory. max_length bounds a sequence. */
static bool check_size(const encoder *e, const columns *input, uint32_t example, const batch *out,
                       error *err) {
    const uint32_t *cell = out->offsets.items + (size_t)(out->count + example) * out->fields;
    uint32_t limit = e->settings->data.max_ids, total = 0, most = 0;
    if (cell[out->fields] - cell[0] <= limit || !input->labels || input->has_any_size)
        return true;
    const char *longest = "";
    for (uint32_t place = 0; place < out->fields; place++) {
        const feature_settings *f = e->settings->fields.items[place];
        bool counts = f->type == FEATURE_IDS || f->type == FEATURE_CROSS;
        uint32_t ids = counts ? cell[place + 1] - cell[place] : 0;
        total += ids;
        longest = ids > most ? f->name : longest;
        most = ids > most ? ids : most;
    }
    if (total <= limit)
        return true;
    error_set(
        err, ERROR_INVALID,
        "the example has %u ids in its lists and crosses, and data.max_ids is %u (raise that, "
        "or keep the newest with type: sequence)",
        total, limit);
    return fail_in_example(input, example, "feature ", longest, err);
}

static bool encode(encoder *e, const columns *input, bool may_share, batch *out, error *err) {
    assert(out->fields == e->settings->fields.count && (out->count == 0 || !out->shares_context));
    out->shares_context = false;
    out->shared_fields = 0;
    if (!check_outcomes(input->labels, "labels", input->count, err) ||
        !check_outcomes(input->weights, "weights", input->count, err))
        return false;
    if (input->count == 0 && input->feature_count == 0)
        return true;
    if (!sources_match(&e->sources, input, err) || !reserve_block(e, input->count, out, err))
        return false;
    if (may_share && input->count > 1)
        out->shares_context = sources_share_context(&e->sources, &out->shared_fields);
    bool has_numbers_left = encode_number_columns(e, input->count, out);
    for (uint32_t example = 0; example < input->count; example++)
        if (!encode_outcome(e, input, example, out, err) ||
            (has_numbers_left && !encode_numbers(e, input, example, out, err)) ||
            !encode_fields(e, input, example, out, err) || !check_size(e, input, example, out, err))
            return false;
    out->count += input->count;
    assert(batch_id_count(out) <= out->ids.capacity);
    return true;
}

bool encoder_append(encoder *e, const columns *input, batch *out, error *err) {
    return encode(e, input, false, out, err);
}

bool encoder_take_request(encoder *e, const columns *input, batch *out, error *err) {
    out->count = 0;
    return encode(e, input, true, out, err);
}

bool encoder_split_view(const encoder *e, const columns *input, arena *memory, columns *out,
                        error *err) {
    column *views = arena_allocate(memory, input->feature_count, sizeof *views, err);
    for (size_t i = 0; views && i < input->feature_count; i++) {
        const feature_settings *f = model_feature(e->settings, input->features[i].name.data);
        bool may_be_split = f && feature_is_list(f) && !f->weights;
        views[i] = may_be_split ? *source_of(&e->sources, f)->column : input->features[i];
    }
    *out = *input;
    out->features = views;
    return views != NULL;
}

uint32_t encoder_missing_numbers(const encoder *e, const feature_settings *f, uint32_t examples) {
    const feature_source *s = source_of(&e->sources, f);
    return s->column && s->column->shared ? s->missing * examples : s->missing;
}

encoder *encoder_create(const model_settings *settings, feature_observer observer, error *err) {
    encoder *e = memory_zeroed(1, sizeof *e, err);
    if (!e)
        return NULL;
    e->settings = settings;
    for (size_t i = 0; i < SMALL_COUNTS; i++)
        e->logs[i] = signed_log((float)i);
    if (sources_init(&e->sources, settings, observer, err) && check_served_numbers(e, err))
        return e;
    encoder_destroy(e);
    return NULL;
}

void encoder_destroy(encoder *e) {
    if (e)
        sources_free(&e->sources);
    free(e);
}
