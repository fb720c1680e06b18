#include "model/network/micro_batches.h"

/* All are of what training takes. Scoring has no gradients, so it takes about half. */
enum { USUAL_BUDGET = 1 << 30, SCORING_BUDGET = 1 << 28, CORE_BUDGET = 3 << 19 };

bool next_micro_batch(batch_part *part) {
    part->first_row += part->rows;
    part->rows = (uint32_t)size_min(part->rows, part->end_row - part->first_row);
    return part->rows > 0;
}

/* Histories make some parts larger than others. */
static bool all_fit(batch_part part, uint64_t budget, pass *p) {
    do {
        part_count_rows(&part, p);
        if (pass_training_bytes(p) > budget)
            return false;
    } while (next_micro_batch(&part));
    return true;
}

static uint32_t rows_of_one_in(const batch_part *whole, uint32_t parts) {
    size_t rows = round_up(divide_up(whole->rows, parts), size_max(whole->group_rows, 1));
    return (uint32_t)size_min(rows, whole->rows);
}

static batch_part halved_to_fit(batch_part part, uint64_t budget, pass *p) {
    while (rows_of_one_in(&part, 2) < part.rows && !all_fit(part, budget, p))
        part.rows = rows_of_one_in(&part, 2);
    return part;
}

/* A core is fastest while a part's tensors stay in its cache. But each part reads all the weights,
 * so it should not be small beside them. */
static uint64_t scoring_budget(const pass *p, unsigned threads) {
    if (!p->device->shares_host_memory)
        return SCORING_BUDGET;
    size_t weights = p->network->weight_count * sizeof(float);
    return size_min(threads * size_max(CORE_BUDGET, 4 * weights), SCORING_BUDGET);
}

static batch_part own_share(const batch *b, const team *ranks, uint32_t group_rows) {
    item_range own =
        team_share(ranks, ranks ? ranks->rank : 0, b->count, group_rows ? group_rows : 1);
    return (batch_part){.batch = b,
                        .first_row = own.first,
                        .rows = own.count,
                        .end_row = own.first + own.count,
                        .group_rows = group_rows};
}

batch_part first_scored_part(const batch *b, const team *ranks, pass *p, unsigned threads) {
    return halved_to_fit(own_share(b, ranks, 0), scoring_budget(p, threads), p);
}

batch_part first_micro_batch(const model_settings *settings, const batch *b, const team *ranks,
                             pass *p) {
    const train_settings *train = &settings->train;
    batch_part part = own_share(b, ranks, p->network->normalizes ? settings->model.norm_group : 0);
    part.training = true;
    uint64_t budget = train->memory_budget;
    if (train->micro_batches > 0)
        part.rows = rows_of_one_in(&part, train->micro_batches);
    else if (budget == 0)
        budget = USUAL_BUDGET;
    return budget > 0 ? halved_to_fit(part, budget, p) : part;
}
