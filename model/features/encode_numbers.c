/* The features that reach the network as numbers. */
#include "model/features/encoder_internal.h"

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

static inline bool encode_number(const encoder *e, feature_source *s, uint32_t example,
                                 const feature_settings *f, float *out, error *err) {
    float x = s->numbers ? s->numbers[example] + 0.0f : 0.0f;
    if (!s->numbers || isinf(x)) {
        s->next = s->numbers ? example : s->next;
        if (!take_number(e, s, example, f, &x, err))
            return false;
    }
    s->number = x;
    s->missing += isnan(x) != 0;
    if (f->transform == TRANSFORM_AUTO) {
        *out = isnan(x) ? NAN : known_or_signed_log(e, x);
        return true;
    }
    x = isnan(x) ? 0.0f : x;
    *out = f->factor * (f->transform == TRANSFORM_LOG ? known_or_signed_log(e, x) : x);
    return fabsf(*out) <= LARGEST_NUMBER ||
           fail(err, ERROR_INVALID, "%g is too large to learn from as it is; set transform: auto",
                x);
}

bool encode_numbers(encoder *e, const columns *input, uint32_t example, batch *out, error *err) {
    float *number = out->numbers.items + (size_t)(out->count + example) * out->numbers_per_example;
    for (size_t i = 0; i < out->numbers_per_example; i++, number++) {
        const feature_settings *f = e->settings->numbers.items[i];
        feature_source *s = source_of(&e->sources, f);
        if (repeats(s, example))
            *number = *(number - out->numbers_per_example);
        else if (!encode_number(e, s, example, f, number, err))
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

bool encoder_prepare_numbers(encoder *e, error *err) {
    for (size_t i = 0; i < SMALL_COUNTS; i++)
        e->logs[i] = signed_log((float)i);
    return check_served_numbers(e, err);
}
