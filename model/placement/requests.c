#include "model/placement/requests.h"

/* One id in RARELY has no row, one cell in RARELY is empty, and one number in RARELY is missing. */
enum { RARELY = 8, LONGEST_LIST = 5 };

/* Chance, as a function of the place in a request. Shared features take that of example 0. */
static uint64_t luck_at(request_plan plan, const feature_settings *f, uint32_t example) {
    bool is_shared = plan.shares_context && f->context;
    return hash_at(hash_at(hash_bytes(f->name, strlen(f->name)), plan.series),
                   is_shared ? 0 : example);
}

/* Small, so that a model that reads its numbers as they are does not saturate. */
static float number_of(const feature_settings *f, uint64_t luck) {
    if (luck % RARELY == 0)
        return f->transform == TRANSFORM_AUTO ? NAN : 0.0f;
    return hash_uniform(luck, 0) * (f->transform == TRANSFORM_AUTO ? 4.0f : f->factor);
}

/* Histories that are scored together have the same length. */
static uint32_t length_of(const feature_settings *f, uint64_t luck) {
    uint32_t length = f->keeps_places      ? LONGEST_LIST
                      : luck % RARELY == 0 ? 0
                      : feature_is_list(f) ? 1 + (uint32_t)(luck / RARELY % LONGEST_LIST)
                                           : 1;
    return f->type == FEATURE_SEQUENCE ? (uint32_t)size_min(length, f->max_length) : length;
}

static uint64_t id_of(const specimen *s, uint32_t table, request_plan plan, uint64_t luck) {
    size_t row =
        luck / RARELY % (s->rows_per_table / REQUEST_SERIES) * REQUEST_SERIES + plan.series;
    uint64_t id = s->ids[(size_t)table * s->rows_per_table + row];
    return luck % RARELY == 0 && !plan.knows_all ? hash_at(id, 0) : id;
}

static void add_cell(const specimen *s, request_plan plan, const feature_settings *f, batch *out) {
    uint32_t *cell = out->offsets.items + (size_t)out->count * out->fields + f->place;
    uint64_t luck = luck_at(plan, f, out->count);
    bool is_elsewhere = out->count > 0 && f->place < out->shared_fields;
    cell[1] = cell[0] + (is_elsewhere ? 0 : length_of(f, luck));
    for (uint32_t i = cell[0]; i < cell[1]; i++) {
        out->ids.items[i] = id_of(s, f->table_number, plan, hash_at(luck, i - cell[0]));
        if (out->has_id_weights)
            out->id_weights.items[i] = f->weights ? 0.5f + hash_uniform(luck, i) : 1.0f;
    }
}

static void add_example(const specimen *s, request_plan plan, batch *out) {
    float *numbers = out->numbers.items + (size_t)out->count * out->numbers_per_example;
    for (uint32_t i = 0; i < out->numbers_per_example; i++) {
        const feature_settings *f = s->settings->numbers.items[i];
        numbers[i] = number_of(f, luck_at(plan, f, out->count));
    }
    for (uint32_t place = 0; place < out->fields; place++)
        add_cell(s, plan, s->settings->fields.items[place], out);
    out->labels.items[out->count] = 0.0f;
    out->weights.items[out->count++] = 1.0f;
}

bool request_make_up(const specimen *s, request_plan plan, batch *out, error *err) {
    assert(plan.series < REQUEST_SERIES && s->rows_per_table >= REQUEST_SERIES);
    bool has_weights = false, may_share = plan.shares_context && plan.candidates > 1;
    out->count = out->shared_fields = 0;
    out->shares_context = false;
    for (size_t i = 0; i < s->settings->features.count; i++) {
        const feature_settings *f = &s->settings->features.items[i];
        has_weights |= f->weights != NULL;
        out->shares_context |= may_share && f->context;
        out->shared_fields += may_share && f->context && feature_field(f);
    }
    size_t most_ids = (size_t)plan.candidates * out->fields * LONGEST_LIST;
    if (!batch_expect_id_weights(out, has_weights, err) ||
        !batch_reserve(out, plan.candidates, most_ids, err))
        return false;
    while (out->count < plan.candidates)
        add_example(s, plan, out);
    return true;
}
