/* Cases for the optimizers' step. */
#include "kernels/selftest/trial.h"

enum {
    IN_PLACE = 1,
    FLAG_ALREADY_SET = 2,
    FRESH_STATE = 4,
    PENALTIES = 8,
    SCALED = 16,
    LONG_NORM = 32,
    SHORT_NORM = 64,
    INFINITE_NORM = 128,
    AVERAGED = 256,
    PARTIAL_BATCH = 512,
};

typedef struct {
    const char *name;
    optimizer_kind kind;
    uint32_t rows, width;
    unsigned flags;
    float last_gradient;
} optimize_case;

static const optimize_case steps[] = {
    {"Adam", OPTIMIZER_ADAM, 3, 17, 0, 0.5f},
    {"Adagrad", OPTIMIZER_ADAGRAD, 3, 17, 0, 0.5f},
    {"no rows", OPTIMIZER_ADAM, 0, 17, 0, 0.5f},
    {"no width", OPTIMIZER_ADAGRAD, 3, 0, 0, 0.5f},
    {"one weight", OPTIMIZER_ADAM, 1, 1, IN_PLACE, 0.5f},
    {"Adam's first step", OPTIMIZER_ADAM, 5, 9, FRESH_STATE, 0.0f},
    {"Adagrad's first step", OPTIMIZER_ADAGRAD, 5, 9, FRESH_STATE, 0.0f},
    {"one long row", OPTIMIZER_ADAM, 1, 20011, IN_PLACE, 0.5f},
    {"many rows", OPTIMIZER_ADAGRAD, 1001, 17, IN_PLACE, 0.5f},
    {"a flag that is already set", OPTIMIZER_ADAM, 2, 5, FLAG_ALREADY_SET, 0.5f},
    {"a NaN gradient", OPTIMIZER_ADAM, 1001, 17, 0, NAN},
    {"an infinite gradient", OPTIMIZER_ADAGRAD, 2, 5, IN_PLACE, INFINITY},
    {"only Adam's state overflows", OPTIMIZER_ADAM, 2, 5, 0, 1e30f},
    {"only Adagrad's state overflows", OPTIMIZER_ADAGRAD, 2, 5, 0, 1e30f},
    {"SGD", OPTIMIZER_SGD, 3, 17, 0, 0.5f},
    {"RMSProp", OPTIMIZER_RMSPROP, 3, 17, 0, 0.5f},
    {"FTRL", OPTIMIZER_FTRL, 3, 17, 0, 0.5f},
    {"RMSProp's first step", OPTIMIZER_RMSPROP, 5, 9, FRESH_STATE, 0.0f},
    {"FTRL's first step", OPTIMIZER_FTRL, 5, 9, FRESH_STATE | PENALTIES, 0.0f},
    {"Adam with L2", OPTIMIZER_ADAM, 3, 17, PENALTIES | SCALED | LONG_NORM, 0.5f},
    {"Adagrad with L2", OPTIMIZER_ADAGRAD, 3, 17, PENALTIES | SCALED, 0.5f},
    {"SGD with L2", OPTIMIZER_SGD, 1001, 17, PENALTIES | IN_PLACE | LONG_NORM, 0.5f},
    {"RMSProp with L2", OPTIMIZER_RMSPROP, 3, 17, PENALTIES | IN_PLACE, 0.5f},
    {"FTRL with L1 and L2", OPTIMIZER_FTRL, 1001, 17, PENALTIES | IN_PLACE | SCALED, 0.5f},
    {"a norm that is short once unscaled", OPTIMIZER_SGD, 3, 17, SCALED | SHORT_NORM, 0.5f},
    {"a norm that overflowed", OPTIMIZER_SGD, 3, 17, INFINITE_NORM, 0.5f},
    {"an infinite gradient in SGD", OPTIMIZER_SGD, 2, 5, 0, INFINITY},
    {"only RMSProp's state overflows", OPTIMIZER_RMSPROP, 2, 5, 0, 1e30f},
    {"a NaN gradient in FTRL", OPTIMIZER_FTRL, 2, 5, PENALTIES, NAN},
    {"averaged Adam", OPTIMIZER_ADAM, 1, 20011, AVERAGED | PENALTIES, 0.5f},
    {"averaged Adagrad", OPTIMIZER_ADAGRAD, 3, 17, AVERAGED | IN_PLACE, 0.5f},
    {"averaged SGD", OPTIMIZER_SGD, 3, 17, AVERAGED, 0.5f},
    {"averaged FTRL", OPTIMIZER_FTRL, 3, 17, AVERAGED | PENALTIES, 0.5f},
    {"an infinite gradient in averaged SGD", OPTIMIZER_SGD, 2, 5, AVERAGED, INFINITY},
    {"Adam on part of a batch", OPTIMIZER_ADAM, 3, 17, PARTIAL_BATCH, 0.5f},
    {"RMSProp on part of a batch", OPTIMIZER_RMSPROP, 3, 17, PARTIAL_BATCH | AVERAGED, 0.5f},
};

/* The last slot holds squares, so it cannot be negative. */
static void prepare_state(const optimize_case *c, float *rows, size_t stride) {
    size_t end = c->width * (1 + optimizer_slots(c->kind));
    for (size_t r = 0; r < c->rows; r++) {
        for (size_t i = c->width; i < end; i++) {
            float *state = &rows[r * stride + i];
            if (c->flags & FRESH_STATE)
                *state = 0.0f;
            else if (i >= end - c->width)
                *state = fabsf(*state);
        }
    }
}

/* Constants far larger than training uses, so that each of them shows in the result. */
static optimizer_rule rule_of(const optimize_case *c) {
    return (optimizer_rule){
        .kind = c->kind,
        .rate = 0.25f,
        .epsilon = 0.01f,
        .mean_rate = 0.2f,
        .square_rate = 0.1f,
        .root_correction = 1.5f,
        .l1 = c->flags & PENALTIES ? 0.2f : 0.0f,
        .l2 = c->flags & PENALTIES ? 0.3f : 0.0f,
        .unscale = c->flags & SCALED ? 0.25f : 1.0f,
        .longest_norm = 2.0f,
        .to_full_batch = c->flags & PARTIAL_BATCH ? 3.0f : 1.0f,
        .average_rate = 0.3f,
    };
}

static const float *add_squares(trial *t, const optimize_case *c) {
    if (!(c->flags & (LONG_NORM | SHORT_NORM | INFINITE_NORM)))
        return NULL;
    mirrored squares = trial_vector(t, "squares", ARRAY_INPUT, 1);
    if (!t->failed)
        *(float *)squares.host = c->flags & LONG_NORM    ? 150.0f
                                 : c->flags & SHORT_NORM ? 30.0f
                                                         : INFINITY;
    return squares.device;
}

static void queue_optimize(trial *t, unsigned index) {
    const optimize_case *c = &steps[index];
    t->name = c->name;
    t->not_finite =
        c->flags & INFINITE_NORM || !is_finite_float(c->last_gradient * c->last_gradient);
    bool in_place = c->flags & IN_PLACE, averaged = c->flags & AVERAGED;
    size_t stride = c->width * optimized_parts(c->kind, averaged), weights = c->rows * c->width;
    array_role role = in_place ? ARRAY_UPDATED : ARRAY_INPUT;
    mirrored in = trial_matrix(t, "in", role, c->rows, stride, stride);
    mirrored out = in_place ? in : trial_matrix(t, "out", ARRAY_OUTPUT, c->rows, stride, stride);
    mirrored gradient = trial_vector(t, "gradient", ARRAY_INPUT, weights);
    mirrored flag = trial_vector(t, "not_finite", ARRAY_WORDS, 1);
    const float *squares = add_squares(t, c);
    if (t->failed)
        return;
    prepare_state(c, in.host, stride);
    if (weights > 0)
        ((float *)gradient.host)[weights - 1] = c->last_gradient;
    *(uint32_t *)flag.host = c->flags & FLAG_ALREADY_SET ? 1 : 0;
    trial_upload(t);
    t->backend->optimize(t->stream,
                         &(optimize_args){rule_of(c), in.device, gradient.device, out.device,
                                          c->rows, c->width, squares, flag.device, averaged});
}

const case_list optimize_cases = {"optimize", COUNT_OF(steps), queue_optimize};
