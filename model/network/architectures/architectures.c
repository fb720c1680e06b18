#include "model/network/architectures/architectures.h"

#include "base/memory.h"
#include "model/network/layers/layers.h"

enum { MOST_DENSE_WEIGHTS = 1 << 28 };

static bool allocate_field_plans(network *n, error *err) {
    size_t count = n->settings->fields.count;
    n->fields = arena_allocate(&n->memory, count, sizeof *n->fields, err);
    n->vector_runs.items = arena_allocate(&n->memory, count, sizeof(field_run), err);
    n->wide_runs.items = arena_allocate(&n->memory, count, sizeof(field_run), err);
    n->widths.items = arena_allocate(&n->memory, count, sizeof *n->widths.items, err);
    return n->fields && n->vector_runs.items && n->wide_runs.items && n->widths.items;
}

static void add_ends(network *n) {
    const feature_order *numbers = &n->settings->numbers;
    slice all = add_tensor(n, (tensor){.width = (uint32_t)numbers->count}); /* TENSOR_NUMBERS */
    for (uint32_t i = 0; i < numbers->count; i++)
        name_columns_after(n, slice_part(all, i, 1), numbers->items[i]->name);
    add_tensor_beside(n, all, 1); /* TENSOR_LOGIT */
    n->domain_count = FIRST_HISTORY;
}

static bool has_deep_part(const model_settings *settings) {
    for (size_t i = 0; i < settings->features.count; i++)
        if (settings->features.items[i].width > 0)
            return true;
    return false;
}

static void place_statistics(network *n) {
    size_t start = network_leads(n) + n->weight_count;
    for (uint32_t i = 0; i < n->statistic_count; i++)
        n->statistics[i].offset += start;
    n->floats = start + n->statistic_floats;
}

static bool wire(network *n, error *err) {
    static void (*const architectures[])(network *, const network_settings *) = {
        [ARCHITECTURE_WIDE_DEEP] = wire_wide_deep,
        [ARCHITECTURE_DEEPFM] = wire_deepfm,
        [ARCHITECTURE_DIN] = wire_din,
        [ARCHITECTURE_DLRM] = wire_dlrm,
        [ARCHITECTURE_DCN_V2] = wire_dcn_v2,
    };
    add_ends(n);
    add_standardizing(n);
    add_wide(n);
    if (has_deep_part(n->settings))
        architectures[n->settings->model.type](n, &n->settings->model);
    if (n->weight_count > MOST_DENSE_WEIGHTS)
        wiring_fails(n, "model.dim and model.hidden make %zu weights; the limit is %d",
                     n->weight_count, MOST_DENSE_WEIGHTS);
    place_statistics(n);
    if (n->failed)
        *err = n->failure;
    return !n->failed;
}

network *network_create(const model_settings *settings, error *err) {
    network *n = memory_zeroed(1, sizeof *n, err);
    if (!n)
        return NULL;
    n->settings = settings;
    if (allocate_field_plans(n, err) && wire(n, err))
        return n;
    network_destroy(n);
    return NULL;
}

void network_destroy(network *n) {
    if (n)
        arena_free(&n->memory);
    free(n);
}
