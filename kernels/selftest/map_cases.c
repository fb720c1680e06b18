/* Cases for map: some layouts for their own sake, and then every kind, plain and accumulating. */
#include "kernels/selftest/trial.h"

enum { ACCUMULATE = 1, PADDED_OUT = 2, OVER_FIRST = 4, OVER_SECOND = 8, ODD_VALUES = 16 };

typedef struct {
    const char *name;
    map_kind kind;
    uint32_t rows, columns;
    /* A letter for each: dense, padded, one row, one column (with gaps), a single number, listed
     * rows, or listed rows of one column (k). */
    char operands[MAP_OPERANDS + 1];
    unsigned flags;
} map_case;

static const map_case layouts[] = {
    {"a few", MAP_GATED_LOGIT_GRADIENT, 3, 13, "dprc", ACCUMULATE},
    {"no rows", MAP_MULTIPLY, 0, 5, "dr", 0},
    {"no columns", MAP_MULTIPLY, 5, 0, "pc", PADDED_OUT},
    {"one", MAP_SUBTRACT, 1, 1, "dd", 0},
    {"over a", MAP_RELU_GRADIENT, 7, 37, "dd", OVER_FIRST | ODD_VALUES},
    {"over b", MAP_RELU_GRADIENT, 7, 37, "pp", OVER_SECOND | ODD_VALUES},
    {"added to itself", MAP_MULTIPLY, 7, 37, "dc", OVER_FIRST | ACCUMULATE},
    {"one column", MAP_MULTIPLY_ADD, 2100, 1, "dcr", 0},
    {"narrow rows", MAP_MULTIPLY_ADD, 1500, 3, "cds", 0},
    {"long rows", MAP_GATED_LOGIT_GRADIENT, 2, 4100, "pcrs", PADDED_OUT},
    {"dropout of long rows", MAP_DROPOUT, 2, 4100, "p", PADDED_OUT},
    {"dropout of many", MAP_DROPOUT, 1667, 36, "d", OVER_FIRST},
    {"listed rows", MAP_ADD, 300, 19, "ll", PADDED_OUT},
    {"listed chunks", MAP_ADD, 70, 48, "pl", OVER_FIRST},
    {"listed vectors", MAP_MULTIPLY, 150, 16, "lk", 0},
    {"long listed rows", MAP_ADD, 3, 2100, "dl", OVER_FIRST},
    {"odd values through Dice", MAP_DICE, 3, 70, "drrr", ODD_VALUES | OVER_FIRST},
    {"odd values through ReLU", MAP_RELU, 3, 37, "d", ODD_VALUES},
    {"odd values through a step", MAP_STEP, 3, 37, "d", ODD_VALUES},
    {"odd values through a sigmoid", MAP_SIGMOID, 3, 37, "d", ODD_VALUES},
    {"odd values through dropout", MAP_DROPOUT, 3, 37, "d", ODD_VALUES},
};

static const struct {
    const char *name;
    char operands[MAP_OPERANDS + 1];
} kinds[MAP_KIND_COUNT] = {
    [MAP_ZERO] = {"zero", ""},
    [MAP_COPY] = {"copy", "p"},
    [MAP_NEGATE] = {"negate", "d"},
    [MAP_ADD] = {"add", "pd"},
    [MAP_SUBTRACT] = {"subtract", "dp"},
    [MAP_MULTIPLY] = {"multiply", "dc"},
    [MAP_MULTIPLY_ADD] = {"multiply and add", "drr"},
    [MAP_RELU] = {"ReLU", "d"},
    [MAP_RELU_GRADIENT] = {"ReLU's gradient", "dd"},
    [MAP_DROPOUT] = {"dropout", "d"},
    [MAP_STEP] = {"step", "d"},
    [MAP_SIGMOID] = {"sigmoid", "d"},
    [MAP_GATED] = {"gated", "ddr"},
    [MAP_GATED_SLOPE_GRADIENT] = {"a slope's gradient", "ddd"},
    [MAP_GATED_LOGIT_GRADIENT] = {"a gate's gradient", "ddrd"},
    [MAP_ROUND_BF16] = {"round to bf16", "p"},
    [MAP_ROUND_FP16] = {"round to fp16", "p"},
    [MAP_STANDARDIZE] = {"standardize", "prr"},
    [MAP_INVERSE_DEVIATION] = {"an inverse deviation", "d"},
    [MAP_DICE] = {"Dice", "prrr"},
};

static map_case case_at(size_t index) {
    if (index < COUNT_OF(layouts))
        return layouts[index];
    size_t kind = (index - COUNT_OF(layouts)) % MAP_KIND_COUNT;
    unsigned flags = index - COUNT_OF(layouts) < MAP_KIND_COUNT ? 0 : ACCUMULATE | PADDED_OUT;
    map_case c = {kinds[kind].name, (map_kind)kind, 5, 43, "", flags};
    memcpy(c.operands, kinds[kind].operands, sizeof c.operands);
    return c;
}

/* Some rows come twice, and some never. */
static const uint32_t *list_rows(trial *t, uint32_t rows, size_t seed) {
    mirrored list = trial_vector(t, "rows", ARRAY_INPUT, rows);
    for (uint32_t r = 0; !t->failed && r < rows; r++)
        ((uint32_t *)list.host)[r] = (uint32_t)(hash_at(seed, r) % rows);
    return list.device;
}

/* Returns both sides. */
static mirrored add_operand(trial *t, const map_case *c, size_t number, operand *o) {
    static const char *const names[MAP_OPERANDS] = {"a", "b", "c", "d"};
    char layout = c->operands[number];
    bool one_row = layout == 'r' || layout == 's',
         one_column = layout == 'c' || layout == 's' || layout == 'k';
    size_t columns = one_column ? 1 : c->columns, stride = columns + (layout == 'd' ? 0 : 2);
    array_role role = number < 2 && c->flags & OVER_FIRST << number ? ARRAY_UPDATED : ARRAY_INPUT;
    mirrored array = trial_matrix(t, names[number], role, one_row ? 1 : c->rows, columns, stride);
    *o = (operand){array.device, one_row ? 0 : stride, one_column, NULL};
    if (layout == 'l' || layout == 'k')
        o->rows = list_rows(t, c->rows, number);
    return array;
}

static void add_out(trial *t, const map_case *c, map_args *args) {
    if (c->flags & (OVER_FIRST | OVER_SECOND)) {
        operand over = args->in[c->flags & OVER_FIRST ? 0 : 1];
        args->out = (float *)over.data;
        args->out_stride = over.stride;
        return;
    }
    array_role role = args->accumulate ? ARRAY_UPDATED : ARRAY_OUTPUT;
    args->out_stride = c->columns + (c->flags & PADDED_OUT ? 5 : 0);
    args->out = trial_matrix(t, "out", role, c->rows, c->columns, args->out_stride).device;
}

static void queue_map(trial *t, unsigned index) {
    static const float odd[] = {0.0f, -0.0f, NAN, INFINITY, -INFINITY, 100.0f, -100.0f, NAN, NAN};
    const map_case c = case_at(index);
    t->name = c.name;
    t->not_finite = c.flags & ODD_VALUES;
    map_args args = {.rule = {c.kind, 0.3f, 77, (1ULL << 32) - 100},
                     .rows = c.rows,
                     .columns = c.columns,
                     .accumulate = c.flags & ACCUMULATE};
    float *last = NULL; /* of the operands that have a row for each */
    for (size_t i = 0; i < MAP_OPERANDS && c.operands[i]; i++) {
        float *values = add_operand(t, &c, i, &args.in[i]).host;
        last = c.operands[i] == 'r' ? last : values;
    }
    add_out(t, &c, &args);
    if (t->failed)
        return;
    if (last && c.flags & ODD_VALUES)
        memcpy(last, odd, sizeof odd);
    for (size_t i = 0; last && c.kind == MAP_INVERSE_DEVIATION && i < (size_t)c.rows * c.columns;
         i++)
        last[i] = 0.5f + fabsf(last[i]);
    trial_upload(t);
    t->backend->map(t->stream, &args);
}

const case_list map_cases = {"map", COUNT_OF(layouts) + 2 * MAP_KIND_COUNT, queue_map};
