/* Cases for column sums and for the loss's gradient. */
#include "kernels/selftest/trial.h"

static const struct {
    const char *name;
    uint32_t rows, columns, padding;
    bool products, accumulate;
} column_sums[] = {
    {"a few rows", 37, 11, 2, false, false},
    {"no rows", 0, 9, 0, false, false},
    {"no rows to add", 0, 9, 0, true, true},
    {"no columns", 5, 0, 1, false, false},
    {"one row", 1, 400, 0, false, false},
    {"one column", 1024, 1, 0, false, true},
    {"one of several columns", 259, 1, 3, false, false},
    {"products", 259, 37, 3, true, false},
    {"products to add", 100, 1024, 0, true, true},
    {"a full layer", 2100, 400, 0, false, true},
    {"the largest batch", 16384, 9, 1, false, false},
};

static void queue_column_sum(trial *t, unsigned index) {
    t->name = column_sums[index].name;
    column_sum_args args = {.rows = column_sums[index].rows, .columns = column_sums[index].columns};
    args.stride = args.columns + column_sums[index].padding;
    args.x = trial_matrix(t, "x", ARRAY_INPUT, args.rows, args.columns, args.stride).device;
    if (column_sums[index].products)
        args.y = trial_matrix(t, "y", ARRAY_INPUT, args.rows, args.columns, args.stride).device;
    args.accumulate = column_sums[index].accumulate;
    args.out =
        trial_vector(t, "out", args.accumulate ? ARRAY_UPDATED : ARRAY_OUTPUT, args.columns).device;
    if (t->failed)
        return;
    trial_upload(t);
    t->backend->column_sum(t->stream, &args);
}

const case_list column_sum_cases = {"column_sum", COUNT_OF(column_sums), queue_column_sum};

static const struct {
    const char *name;
    uint32_t count;
    float logit_size;
} losses[] = {
    {"a few", 37, 4.0f},    {"none", 0, 1.0f},
    {"one", 1, 1.0f},       {"logits whose exponential overflows", 259, 500.0f},
    {"many", 16384, 12.0f}, {"NaN logits", 5, NAN},
};

static void queue_logloss(trial *t, unsigned index) {
    uint32_t count = losses[index].count;
    t->name = losses[index].name;
    t->not_finite = isnan(losses[index].logit_size);
    mirrored logits = trial_vector(t, "logits", ARRAY_INPUT, count);
    mirrored labels = trial_vector(t, "labels", ARRAY_INPUT, count);
    mirrored weights = trial_vector(t, "weights", ARRAY_INPUT, count);
    mirrored gradient = trial_vector(t, "gradient", ARRAY_OUTPUT, count);
    if (t->failed)
        return;
    for (size_t i = 0; i < count; i++) {
        ((float *)logits.host)[i] *= losses[index].logit_size;
        ((float *)labels.host)[i] = 0.5f * (float)trial_random(t, i, 3);
        ((float *)weights.host)[i] += 1.0f;
    }
    trial_upload(t);
    t->backend->logloss(t->stream, &(logloss_args){logits.device, labels.device, weights.device,
                                                   0.75f, gradient.device, count});
}

const case_list logloss_cases = {"logloss", COUNT_OF(losses), queue_logloss};
