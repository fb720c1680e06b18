#include "model/checkpoint/growth.h"

#include "base/memory.h"
#include "model/network/initial_values.h"
#include "model/network/optimizer.h"

#include <string.h>

#define NEW_PLACE UINT32_MAX

typedef struct {
    const network *saved, *grown;
    const float *from;
    float *to;
} growth;

/* The rows of a parameter, or its columns. */
typedef struct {
    const uint64_t *names;
    uint32_t count;
} axis;

static axis rows_of(const parameter *p) {
    return (axis){p->row_names, p->rows ? p->rows : 1};
}

static axis columns_of(const parameter *p) {
    return (axis){p->column_names, p->columns};
}

typedef struct {
    uint64_t name;
    uint32_t place;
} named_place;

static int by_name(const void *a, const void *b) {
    uint64_t x = ((const named_place *)a)->name, y = ((const named_place *)b)->name;
    return (x > y) - (x < y);
}

static named_place place_on(axis a, uint32_t place) {
    return (named_place){a.names ? a.names[place] : place, place};
}

/* For each place of `grown`, the place of the same name in `saved`. The caller frees the list. */
static uint32_t *old_places(axis saved, axis grown, error *err) {
    named_place *sorted = memory_zeroed(saved.count, sizeof *sorted, err);
    uint32_t *places = sorted ? memory_zeroed(grown.count, sizeof *places, err) : NULL;
    if (places) {
        for (uint32_t i = 0; i < saved.count; i++)
            sorted[i] = place_on(saved, i);
        qsort(sorted, saved.count, sizeof *sorted, by_name);
        for (uint32_t i = 0; i < grown.count; i++) {
            named_place wanted = place_on(grown, i);
            const named_place *found =
                bsearch(&wanted, sorted, saved.count, sizeof *sorted, by_name);
            places[i] = found ? found->place : NEW_PLACE;
        }
    }
    free(sorted);
    return places;
}

/* `slots` of state follow each value, a network's `weight_count` apart. */
static void carry_row(const growth *g, const float *from, float *to, const uint32_t *columns,
                      uint32_t count, uint32_t slots) {
    float fresh[2 + MOST_OPTIMIZER_SLOTS] = {0};
    optimizer_start_state(&g->grown->settings->train.optimizer, fresh, 1);
    for (uint32_t part = 0; part <= slots; part++)
        for (uint32_t c = 0; c < count; c++)
            to[part * g->grown->weight_count + c] =
                columns[c] == NEW_PLACE ? fresh[part]
                                        : from[part * g->saved->weight_count + columns[c]];
}

static bool carry(const growth *g, const parameter *old, const parameter *p, uint32_t slots,
                  error *err) {
    uint32_t *rows = old_places(rows_of(old), rows_of(p), err);
    uint32_t *columns = rows ? old_places(columns_of(old), columns_of(p), err) : NULL;
    bool ok = columns != NULL;
    for (size_t r = 0; ok && r < rows_of(p).count; r++)
        if (rows[r] != NEW_PLACE)
            carry_row(g, g->from + old->offset + (size_t)rows[r] * old->columns,
                      g->to + p->offset + r * p->columns, columns, p->columns, slots);
    free(rows);
    free(columns);
    return ok;
}

static bool carry_namesakes(const growth *g, const parameter *saved, uint32_t saved_count,
                            const parameter *grown, uint32_t grown_count, uint32_t slots,
                            error *err) {
    for (uint32_t i = 0; i < saved_count; i++)
        for (uint32_t j = 0; j < grown_count; j++)
            if (strcmp(saved[i].name, grown[j].name) == 0 &&
                !carry(g, &saved[i], &grown[j], slots, err))
                return false;
    return true;
}

/* Where the checkpoint has no deep part, a random one would change every score. */
static bool silence_logit_terms(const growth *g, uint32_t slots, error *err) {
    for (uint32_t i = 0; i < g->grown->layer_count; i++) {
        const layer *l = &g->grown->layers[i];
        if (l->weight && l->output.tensor == TENSOR_LOGIT &&
            !carry(g, &(parameter){.rows = 1}, l->weight, slots, err))
            return false;
    }
    return true;
}

float *dense_carried_over(const network *saved, const float *values, const network *grown,
                          error *err) {
    growth g = {saved, grown, values, memory_zeroed(grown->floats, sizeof(float), err)};
    if (!g.to)
        return NULL;
    initial_dense(grown, g.to);
    uint32_t slots = network_slots(grown) + 1; /* the lead counts as a slot here */
    if (silence_logit_terms(&g, slots, err) &&
        carry_namesakes(&g, saved->parameters, saved->parameter_count, grown->parameters,
                        grown->parameter_count, slots, err) &&
        carry_namesakes(&g, saved->statistics, saved->statistic_count, grown->statistics,
                        grown->statistic_count, 0, err))
        return g.to;
    free(g.to);
    return NULL;
}
