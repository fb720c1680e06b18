/* Standardises the numbers with `transform: auto`, by statistics that training keeps. */
#include "model/network/layers/layers.h"

#include "model/network/views.h"

static bool is_standardized(const network *n, size_t place) {
    const feature_order *numbers = &n->settings->numbers;
    return place < numbers->count && numbers->items[place]->transform == TRANSFORM_AUTO;
}

void add_standardizing(network *n) {
    const feature_order *numbers = &n->settings->numbers;
    const uint64_t *all_names = n->tensors[TENSOR_NUMBERS].names;
    uint64_t *names = arena_allocate(&n->memory, numbers->count + 1, sizeof *names, &n->failure);
    parameter shape = {.column_names = names};
    n->failed |= !names;
    for (size_t place = 0; !n->failed && place < numbers->count; place++)
        if (is_standardized(n, place))
            names[shape.columns++] = all_names[place];
    if (shape.columns == 0)
        return;
    n->number_scales = add_statistic(n, "numbers", "mean", shape);
    shape.never_negative = true;
    add_statistic(n, "numbers", "deviation", shape);
    add_statistic(n, "numbers", "count", shape);
}

static view statistic_of(const pass *p, size_t which, uint32_t first, uint32_t count) {
    return (view){p->weights->values + p->network->number_scales[which].offset + first, 0, 1, count,
                  .accumulate = false};
}

/* One operation for each run of neighbours, which is usually all of them. */
void standardize_numbers(const pass *p, float *numbers, uint32_t examples) {
    const network *n = p->network;
    uint32_t width = (uint32_t)n->settings->numbers.count;
    for (uint32_t place = 0, done = 0; n->number_scales && place < width;) {
        uint32_t run = 0;
        while (is_standardized(n, place + run))
            run++;
        view x = {numbers + place, width, examples, run, .accumulate = false};
        MAP(p, MAP_STANDARDIZE, x, x, statistic_of(p, NUMBER_MEAN, done, run),
            statistic_of(p, NUMBER_DEVIATION, done, run));
        done += run;
        place += run + 1;
    }
}
