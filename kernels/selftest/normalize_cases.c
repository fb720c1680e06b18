/* Cases for normalize. Each runs the forward, and then the backward on what that left. */
#include "kernels/selftest/trial.h"

enum { SCORING = 1, ACCUMULATE = 2, LARGE_MEAN = 4, OVERFLOWING = 8, FLAG_ALREADY_SET = 16 };
enum { CONSTANT_COLUMN = 32, SIZES = 4 };

typedef struct {
    const char *name;
    uint32_t columns, groups;
    uint32_t sizes[SIZES]; /* of the groups, over and over */
    float groups_so_far;
    unsigned flags;
} normalize_case;

enum { MEMORY = 32 };

static const normalize_case cases[] = {
    {"a few groups", 5, 3, {19, 3, 8}, 2, 0},
    {"no groups", 5, 0, {0}, 2, 0},
    {"no rows", 5, 2, {0}, 2, 0},
    {"no columns", 0, 2, {9, 3}, 2, 0},
    {"the first group", 1, 1, {8}, 0, 0},
    {"only small groups", 17, 4, {7, 0, 1, 2}, 2, FLAG_ALREADY_SET},
    {"empty groups", 16, 7, {0, 33, 0, 16}, 2, ACCUMULATE},
    {"more groups than are remembered", 3, 60, {8, 9, 7, 10}, 0, 0},
    {"a wide layer", 259, 4, {40, 5, 17, 64}, MEMORY, ACCUMULATE},
    {"a large group", 3, 1, {700}, 2, 0},
    {"a mean far above the deviation", 5, 2, {200, 50}, 0, LARGE_MEAN},
    {"a column that does not vary", 5, 3, {19, 3, 40}, 2, CONSTANT_COLUMN},
    {"a variance that overflows", 5, 2, {9, 9}, 2, OVERFLOWING},
    {"scoring", 131, 1, {200}, 2, SCORING},
    {"scoring one row", 5, 1, {1}, 2, SCORING | ACCUMULATE},
    {"scoring no rows", 5, 1, {0}, 2, SCORING},
};

static uint32_t rows_before(const normalize_case *c, uint32_t group) {
    uint32_t rows = 0;
    for (uint32_t g = 0; g < group; g++)
        rows += c->sizes[g % SIZES];
    return rows;
}

static void *add_running(trial *t, const normalize_case *c, const char *name, array_role role) {
    mirrored running = trial_matrix(t, name, role, RUNNING_ROWS, c->columns, c->columns);
    for (size_t i = 0; !t->failed && i < c->columns; i++) {
        float *column = (float *)running.host + i;
        column[RUNNING_VARIANCE * c->columns] += 1.25f;
        column[RUNNING_GROUPS * c->columns] = c->groups_so_far;
    }
    return running.device;
}

static void add_groups(trial *t, const normalize_case *c, normalize_args *args) {
    mirrored groups = trial_vector(t, "groups", ARRAY_WORDS, c->groups + 1);
    mirrored flag = trial_vector(t, "not_finite", ARRAY_WORDS, 1);
    size_t statistics = c->groups * GROUP_STATISTICS * c->columns;
    args->statistics = trial_vector(t, "statistics", ARRAY_SCRATCH, statistics).device;
    args->next_running = add_running(t, c, "next_running", ARRAY_UPDATED);
    if (t->failed)
        return;
    for (uint32_t g = 0; g <= c->groups; g++)
        ((uint32_t *)groups.host)[g] = rows_before(c, g);
    *(uint32_t *)flag.host = c->flags & FLAG_ALREADY_SET ? 1 : 0;
    args->groups = groups.device;
    args->group_count = c->groups;
    args->memory = MEMORY;
    args->not_finite = flag.device;
}

static void queue_normalize(trial *t, unsigned index) {
    const normalize_case *c = &cases[index];
    t->name = c->name;
    t->not_finite = c->flags & OVERFLOWING;
    uint32_t rows = rows_before(c, c->groups), width = c->columns;
    normalize_args args = {.rows = rows, .columns = width, .accumulate = c->flags & ACCUMULATE};
    array_role role = args.accumulate ? ARRAY_UPDATED : ARRAY_OUTPUT;
    mirrored x = trial_matrix(t, "x", ARRAY_INPUT, rows, width, width);
    float *y = trial_matrix(t, "y", role, rows, width, width).device;
    const float *dy = trial_matrix(t, "dy", ARRAY_INPUT, rows, width, width).device;
    float *dx = trial_matrix(t, "dx", role, rows, width, width).device;
    args.running = add_running(t, c, "running", ARRAY_INPUT);
    if (!(c->flags & SCORING))
        add_groups(t, c, &args);
    if (t->failed)
        return;
    for (size_t i = 0; c->flags & LARGE_MEAN && i < rows * width; i++)
        ((float *)x.host)[i] += 100.0f;
    for (size_t row = 0; c->flags & CONSTANT_COLUMN && row < rows; row++)
        ((float *)x.host)[row * width + 2] = 0.3f;
    if (c->flags & OVERFLOWING)
        ((float *)x.host)[width + 1] = 1e30f;
    trial_upload(t);
    args.x = x.device;
    args.out = y;
    t->backend->normalize(t->stream, &args);
    args.x = y;
    args.gradient = dy;
    args.out = dx;
    t->backend->normalize(t->stream, &args);
}

const case_list normalize_cases = {"normalize", COUNT_OF(cases), queue_normalize};
