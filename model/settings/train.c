#include "model/settings/train.h"

static const char *const optimizers[] = {"adam", "adagrad", "sgd", "rmsprop", "ftrl", NULL};
static const char *const precisions[] = {"fp32", "bf16", "fp16", NULL};
static const char *const decays[] = {"none", "linear", "cosine", "exponential", "auto", NULL};

/* Each type's default for a key; NaN where it has no such key. */
typedef struct {
    const char *key;
    size_t offset;
    double by_type[OPTIMIZER_KIND_COUNT];
} optimizer_default;

#define ADAGRAD_RATE 0.015
enum { FEATURES_AT_FULL_RATE = 50 };

#define KEY(member) #member, offsetof(optimizer_settings, member)

static const optimizer_default optimizer_defaults[] = {
    /* adam, adagrad, sgd, rmsprop, ftrl */
    {KEY(lr), {0.0015, ADAGRAD_RATE, 0.03, 0.001, 0.05}},
    {KEY(l2), {0, 0, 0, 0, 0}},
    {KEY(epsilon), {1e-8, 1e-10, NAN, 1e-8, NAN}},
    {KEY(beta1), {0.9, NAN, NAN, NAN, NAN}},
    {KEY(beta2), {0.999, NAN, NAN, NAN, NAN}},
    {KEY(initial_accumulator), {NAN, 0.05, NAN, NAN, NAN}}, /* over the batch size squared */
    {KEY(alpha), {NAN, NAN, NAN, 0.99, NAN}},
    {KEY(beta), {NAN, NAN, NAN, NAN, 0.01}},
    {KEY(l1), {NAN, NAN, NAN, NAN, 0}},
    {0},
};

static double *value_of(optimizer_settings *settings, const optimizer_default *d) {
    return (double *)((char *)settings + d->offset);
}

static bool check_optimizer(void *value, arena *memory, error *err) {
    (void)memory;
    optimizer_kind type = ((optimizer_settings *)value)->type;
    for (const optimizer_default *d = optimizer_defaults; d->key; d++)
        if (!isnan(*value_of(value, d)) && isnan(d->by_type[type]))
            return fail(err, ERROR_USAGE, "%s has no %s", optimizers[type], d->key);
    return true;
}

/* An example's gradient is divided by the batch size, and the accumulator adds up its squares. */
static void fill_defaults(optimizer_settings *settings, double batch_size) {
    bool has_accumulator = !isnan(settings->initial_accumulator);
    for (const optimizer_default *d = optimizer_defaults; d->key; d++)
        if (isnan(*value_of(settings, d)))
            *value_of(settings, d) = d->by_type[settings->type];
    if (!has_accumulator)
        settings->initial_accumulator /= batch_size * batch_size;
}

static void prefer_rate(optimizer_settings *settings, optimizer_kind type, double lr) {
    if (settings->type == type && isnan(settings->lr))
        settings->lr = lr;
}

void train_fill_optimizers(train_settings *t, const network_settings *n, size_t features) {
    /* A linear model's weights reach the logit with no layer to magnify them. */
    if (network_is_linear(n)) {
        prefer_rate(&t->optimizer, OPTIMIZER_ADAM, 0.025);
        prefer_rate(&t->embedding_optimizer, OPTIMIZER_ADAGRAD, 0.055);
    }
    /* DIN and DLRM read products of vectors, which tell little until the vectors have grown. */
    if (n->type == ARCHITECTURE_DIN || n->type == ARCHITECTURE_DLRM)
        prefer_rate(&t->embedding_optimizer, OPTIMIZER_ADAGRAD, 0.03);
    /* The sum over all pairs of features moves by the square of their number times the rate. */
    if (n->type == ARCHITECTURE_DEEPFM && features > FEATURES_AT_FULL_RATE)
        prefer_rate(&t->embedding_optimizer, OPTIMIZER_ADAGRAD,
                    ADAGRAD_RATE * FEATURES_AT_FULL_RATE / (double)features);
    /* A row has a gradient from few of a batch's examples, and SGD does not make up for that. */
    prefer_rate(&t->embedding_optimizer, OPTIMIZER_SGD, 0.3);
    fill_defaults(&t->optimizer, t->batch_size);
    fill_defaults(&t->embedding_optimizer, t->batch_size);
}

#define OPTIMIZER_FIELDS(default_type)                                                             \
    {                                                                                              \
        {FIELD(optimizer_settings, type, FIELD_CHOICE), .fallback = (default_type),                \
         .choices = optimizers},                                                                   \
            {FIELD(optimizer_settings, lr, FIELD_REAL), .max = 1000},                              \
            {FIELD(optimizer_settings, l2, FIELD_REAL), .max = 1000},                              \
            {FIELD(optimizer_settings, epsilon, FIELD_REAL), .min = 1e-30, .max = 1},              \
            {FIELD(optimizer_settings, beta1, FIELD_REAL), .max = 0.999999},                       \
            {FIELD(optimizer_settings, beta2, FIELD_REAL), .max = 0.999999},                       \
            {FIELD(optimizer_settings, initial_accumulator, FIELD_REAL), .max = 1e6},              \
            {FIELD(optimizer_settings, alpha, FIELD_REAL), .max = 0.999999},                       \
            {FIELD(optimizer_settings, beta, FIELD_REAL), .min = 1e-12, .max = 1000},              \
            {FIELD(optimizer_settings, l1, FIELD_REAL), .max = 1000}, {0},                         \
    }

static const field dense_optimizer_fields[] = OPTIMIZER_FIELDS("adam");
static const field embedding_optimizer_fields[] = OPTIMIZER_FIELDS("adagrad");

enum { USUAL_ADMIT_MEMORY = 8 << 20 };

bool finish_train(void *value, arena *memory, error *err) {
    (void)memory;
    train_settings *t = value;
    if (t->admit_after == 1)
        t->admit_memory = 0;
    else if (t->admit_memory == 0)
        t->admit_memory = USUAL_ADMIT_MEMORY;
    if (t->decay == DECAY_AUTO && t->decay_steps > 0)
        return fail(err, ERROR_USAGE, "decay_steps needs a decay: linear, cosine or exponential");
    if (t->decay == DECAY_AUTO)
        t->decay = DECAY_NONE;
    if (t->decay != DECAY_NONE && t->decay_steps == 0)
        return fail(err, ERROR_USAGE, "a decay needs decay_steps, the steps that it takes");
    if (t->decay == DECAY_EXPONENTIAL && t->decay_to == 0)
        return fail(err, ERROR_USAGE, "an exponential decay never reaches 0; raise decay_to");
    int exponent;
    return frexp(t->loss_scale, &exponent) == 0.5 ||
           fail(err, ERROR_USAGE, "loss_scale must be a power of two, so that it rounds nothing");
}

const field train_fields[] = {
    {FIELD(train_settings, batch_size, FIELD_COUNT), .fallback = "64", .min = 1, .max = 1 << 18},
    {FIELD(train_settings, micro_batches, FIELD_COUNT), .fallback = "1", .min = 1, .max = 1 << 18,
     .zero_word = "auto"},
    {FIELD(train_settings, memory_budget, FIELD_SIZE), .min = 0x1p10, .max = 0x1p40},
    {FIELD(train_settings, epochs, FIELD_COUNT), .fallback = "1", .min = 1, .max = 100000},
    {FIELD(train_settings, patience, FIELD_COUNT), .fallback = "2", .min = 1, .max = 100000},
    {FIELD(train_settings, shuffle, FIELD_SWITCH)},
    {FIELD(train_settings, shuffle_rows, FIELD_COUNT), .fallback = "32768", .min = 2,
     .max = 1 << 26},
    {FIELD(train_settings, checkpoint_every, FIELD_COUNT), .min = 1, .max = UINT32_MAX,
     .zero_word = "never"},
    {FIELD(train_settings, seed, FIELD_COUNT), .fallback = "1", .max = UINT32_MAX},
    {FIELD(train_settings, precision, FIELD_CHOICE), .choices = precisions},
    {FIELD(train_settings, loss_scale, FIELD_REAL), .fallback = "65536", .min = 1,
     .max = LARGEST_LOSS_SCALE},
    {FIELD(train_settings, clip_norm, FIELD_REAL), .fallback = "0", .max = 1e12},
    {FIELD(train_settings, warmup_steps, FIELD_COUNT), .fallback = "0", .max = UINT32_MAX},
    {FIELD(train_settings, decay, FIELD_CHOICE), .fallback = "auto", .choices = decays},
    {FIELD(train_settings, decay_steps, FIELD_COUNT), .min = 1, .max = UINT32_MAX},
    {FIELD(train_settings, decay_to, FIELD_REAL), .fallback = "0.1", .max = 1},
    {FIELD(train_settings, average, FIELD_SWITCH), .fallback = "true"},
    {FIELD(train_settings, admit_after, FIELD_COUNT), .fallback = "1", .min = 1,
     .max = MOST_SIGHTINGS},
    {FIELD(train_settings, admit_memory, FIELD_SIZE), .min = 0x1p10, .max = 0x1p30},
    {FIELD(train_settings, expire_after, FIELD_DURATION), .min = 1e3, .max = 3650 * 864e5,
     .zero_word = "never"},
    {FIELD(train_settings, optimizer, FIELD_SECTION), .fields = dense_optimizer_fields,
     .finish = check_optimizer},
    {FIELD(train_settings, embedding_optimizer, FIELD_SECTION),
     .fields = embedding_optimizer_fields, .finish = check_optimizer},
    {0},
};
