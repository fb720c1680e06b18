/* The reference's operations on single elements. */
#include "tests/unit/kernels/reference.h"

/* Counts the format's steps up to x, and lets the C library round that count. */
double reference_round(double x, precision_kind precision) {
    if (precision == PRECISION_FP32 || !isfinite(x))
        return x;
    bool half = precision == PRECISION_FP16;
    int digits = half ? 11 : 8, least = half ? -13 : -125, most = half ? 16 : 128, exponent;
    frexp(x, &exponent);
    double step = ldexp(1.0, (exponent < least ? least : exponent) - digits);
    double rounded = nearbyint(x / step) * step;
    return fabs(rounded) < ldexp(1.0, most) ? rounded : copysign(INFINITY, x);
}

static double logistic(double x) {
    return 1.0 / (1.0 + exp(-x));
}

static double dice_of(double x, double normalized, double slope) {
    return x * (slope + (1.0 - slope) * logistic(normalized));
}

static double formula(map_rule rule, uint64_t position, const double *in) {
    double x = in[0], gate = in[1];
    double draw = ldexp((double)(hash_at(rule.seed, rule.first_position + position) >> 40), -24);
    const double by_kind[MAP_KIND_COUNT] = {
        [MAP_ZERO] = 0.0,
        [MAP_COPY] = x,
        [MAP_NEGATE] = -x,
        [MAP_ADD] = x + in[1],
        [MAP_SUBTRACT] = x - in[1],
        [MAP_MULTIPLY] = x * in[1],
        [MAP_MULTIPLY_ADD] = x * in[1] + in[2],
        [MAP_RELU] = isnan(x) ? x : fmax(x, 0.0),
        [MAP_RELU_GRADIENT] = in[1] > 0.0 || isnan(in[1]) ? x : 0.0,
        [MAP_DROPOUT] = x * (draw >= rule.drop_rate) / (1.0 - rule.drop_rate),
        [MAP_STEP] = x > 0.0,
        [MAP_SIGMOID] = rule.kind == MAP_SIGMOID ? logistic(x) : 0.0,
        [MAP_GATED] = gate * x + (1.0 - gate) * in[2] * x,
        [MAP_GATED_SLOPE_GRADIENT] = in[2] * (x - gate * x),
        [MAP_GATED_LOGIT_GRADIENT] = in[3] * (x - in[2] * x) * (gate - gate * gate),
        [MAP_ROUND_BF16] = reference_round(x, PRECISION_BF16),
        [MAP_ROUND_FP16] = reference_round(x, PRECISION_FP16),
        [MAP_STANDARDIZE] = in[2] > 0 && !isnan(x) ? fmax(-4, fmin((x - in[1]) / in[2], 4)) / 2 : 0,
        [MAP_INVERSE_DEVIATION] = 1.0 / sqrt(x + 1e-5),
        [MAP_DICE] = rule.kind == MAP_DICE ? dice_of(x, (x - in[1]) * in[2], in[3]) : 0.0,
    };
    return by_kind[rule.kind];
}

void reference_map(stream *s, const map_args *a) {
    (void)s;
    for (size_t r = 0; r < a->rows; r++) {
        for (size_t c = 0; c < a->columns; c++) {
            double in[MAP_OPERANDS] = {0};
            for (size_t i = 0; i < MAP_OPERANDS; i++) {
                operand o = a->in[i];
                if (o.data)
                    in[i] = o.data[(o.rows ? o.rows[r] : r) * o.stride + (o.one_column ? 0 : c)];
            }
            float *out = &a->out[r * a->out_stride + c];
            *out = (float)((a->accumulate ? *out : 0.0) + formula(a->rule, r * a->columns + c, in));
        }
    }
}

void reference_logloss(stream *s, const logloss_args *a) {
    (void)s;
    for (size_t i = 0; i < a->count; i++)
        a->gradient[i] =
            (float)((logistic(a->logits[i]) - a->labels[i]) * a->weights[i] * a->scale);
}

/* Algorithm 1 of McMahan et al., 2013. The first slot holds alpha z. */
static void step_ftrl(optimizer_rule rule, double gradient, const float *in, float *out,
                      size_t width) {
    double alpha = rule.rate, beta = rule.epsilon, before = in[2 * width];
    double n = (float)(before + gradient * gradient), sigma = (sqrt(n) - sqrt(before)) / alpha;
    double z = in[width] / alpha + gradient - sigma * in[0];
    double l1 = rule.l1 / alpha, l2 = rule.l2 / alpha;
    double weight = -(z - copysign(l1, z)) / ((beta + sqrt(n)) / alpha + l2);
    out[0] = fabs(z) <= l1 ? 0.0f : (float)weight;
    out[width] = (float)(alpha * z);
    out[2 * width] = (float)n;
}

/* State is rounded to fp32 before the weight's step uses it, so that it overflows where it must. */
static void step_weight(optimizer_rule rule, double gradient, const float *in, float *out,
                        size_t width) {
    gradient += (double)rule.l2 * in[0];
    double direction = gradient, beta1 = 1.0 - rule.mean_rate, beta2 = 1.0 - rule.square_rate;
    double share = 1.0 / rule.to_full_batch, square = gradient * gradient / share;
    if (rule.kind == OPTIMIZER_ADAM) {
        out[width] = (float)(beta1 * in[width] + (1.0 - beta1) * gradient / share);
        out[2 * width] = (float)(beta2 * in[2 * width] + (1.0 - beta2) * square);
        double size = sqrt((double)out[2 * width]) * rule.root_correction;
        direction = out[width] / (size + rule.epsilon);
    } else if (rule.kind != OPTIMIZER_SGD) {
        out[width] =
            (float)(rule.kind == OPTIMIZER_ADAGRAD ? in[width] + gradient * gradient
                                                   : beta2 * in[width] + (1.0 - beta2) * square);
        direction = gradient / share / (sqrt((double)out[width]) + rule.epsilon);
    }
    out[0] = (float)(in[0] - rule.rate * direction);
}

/* As PyTorch's clip_grad_norm_ gives it. */
static double clipping(const optimize_args *a) {
    if (!a->squares)
        return 1.0;
    double norm = sqrt((double)*a->squares) * a->rule.unscale;
    return isfinite(norm) ? fmin(1.0, a->rule.longest_norm / (norm + 1e-6)) : NAN;
}

/* Takes a weight's floats out, steps them, and puts them back. */
static void step_element(const optimize_args *a, double gradient, size_t at, size_t parts) {
    float in[4] = {0}, out[4] = {0};
    for (size_t i = 0; i < parts; i++)
        in[i] = a->in[at + i * a->width];
    double average = in[0], rate = a->rule.average_rate;
    if (a->averaged)
        in[0] += in[parts - 1];
    (a->rule.kind == OPTIMIZER_FTRL ? step_ftrl : step_weight)(a->rule, gradient, in, out, 1);
    if (a->averaged) {
        average = out[0] - (1 - rate) * (out[0] - average);
        out[parts - 1] = (float)(out[0] - average);
        out[0] = (float)average;
    }
    for (size_t i = 0; i < parts; i++)
        a->out[at + i * a->width] = out[i];
}

void reference_optimize(stream *s, const optimize_args *a) {
    (void)s;
    static const size_t floats_per_weight[OPTIMIZER_KIND_COUNT] = {[OPTIMIZER_ADAM] = 3,
                                                                   [OPTIMIZER_ADAGRAD] = 2,
                                                                   [OPTIMIZER_SGD] = 1,
                                                                   [OPTIMIZER_RMSPROP] = 2,
                                                                   [OPTIMIZER_FTRL] = 3};
    size_t parts = floats_per_weight[a->rule.kind] + a->averaged, stride = a->width * parts;
    for (size_t r = 0; r < a->rows; r++) {
        for (size_t c = 0; c < a->width; c++) {
            double gradient = clipping(a) * a->rule.unscale * a->gradient[r * a->width + c];
            step_element(a, gradient, r * stride + c, parts);
        }
    }
    for (size_t i = 0; i < a->rows * stride; i++)
        if (!isfinite(a->out[i]))
            *a->not_finite = 1;
}
