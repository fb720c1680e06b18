#include "model/network/part.h"

#include <assert.h>
#include <string.h>

/* The batch_cell of an example that is counted from the part's start. */
static const uint32_t *cell_at(const batch_part *part, uint32_t example, uint32_t place) {
    return batch_cell(part->batch, part->first + example, place);
}

/* The ids of a history that attention reads. Histories that are scored together line up at their
 * newest ids, and go as far back as the shortest. */
static void attended_cell(const batch_part *part, const network *n, uint32_t example,
                          uint32_t domain, uint32_t cell[2]) {
    const history *own = &n->histories[domain];
    size_t count = SIZE_MAX;
    for (uint32_t d = own->first_domain; d < own->end_domain; d++) {
        const uint32_t *other = cell_at(part, example, n->histories[d].feature->place);
        count = size_min(count, other[1] - other[0]);
    }
    cell[1] = cell_at(part, example, own->feature->place)[1];
    cell[0] = cell[1] - (uint32_t)count;
}

static size_t id_count(const batch_part *part) {
    const batch *b = part->batch;
    const uint32_t *first = b->offsets.items + (size_t)part->first * b->fields;
    return first[(size_t)part->count * b->fields] - *first;
}

/* Whether all examples have the first one's ids, in each history that is scored with this one. */
static bool is_shared(const batch_part *part, const network *n, uint32_t domain) {
    const history *own = &n->histories[domain];
    for (uint32_t d = own->first_domain; d < own->end_domain; d++)
        if (n->histories[d].feature->place >= part->batch->shared_fields)
            return false;
    return true;
}

static void count_history(const batch_part *part, const network *n, uint32_t domain, row_set *set) {
    uint32_t cell[2];
    set->count = set->shared_length = 0;
    if (is_shared(part, n, domain)) {
        attended_cell(part, n, 0, domain, cell);
        set->shared_length = cell[1] - cell[0];
        set->count = part->count * set->shared_length;
        return;
    }
    for (uint32_t example = 0; example < part->count; example++) {
        attended_cell(part, n, example, domain, cell);
        set->count += cell[1] - cell[0];
    }
}

void part_count_rows(const batch_part *part, pass *p) {
    assert(part->first + part->count <= part->end && part->end <= part->batch->count);
    assert(part->count == 0 || part->group_size == 0 || part->first % part->group_size == 0);
    const network *n = p->network;
    p->first_example = part->first;
    p->group_count = part->group_size ? (uint32_t)divide_up(part->count, part->group_size) : 0;
    p->sets[EXAMPLES].count = part->count;
    for (uint32_t domain = FIRST_HISTORY; domain < n->domain_count; domain++)
        count_history(part, n, domain, &p->sets[domain]);
}

static size_t bucket_count(const pass *p) {
    return (p->network->widths.count + 1) * p->key_count;
}

size_t part_list_room(const batch_part *part, const pass *p) {
    size_t room = p->network->domain_count * transfer_room(p->group_count + 1);
    for (uint32_t domain = FIRST_HISTORY; domain < p->network->domain_count; domain++)
        room += transfer_room(part->count + 1) + 4 * transfer_room(p->sets[domain].count);
    if (part->training && part->keys)
        room += transfer_room(bucket_count(p) + 2) + 2 * transfer_room(2 * id_count(part));
    return room;
}

/* `starts` has each example's first row; with NULL, the examples are the rows. */
static void list_groups(const batch_part *part, const pass *p, const uint32_t *starts, row_set *set,
                        transfer *input) {
    if (p->group_count == 0)
        return;
    mirrored groups = transfer_take(input, p->group_count + 1);
    for (size_t g = 0; g <= p->group_count; g++) {
        uint32_t example = (uint32_t)size_min(g * part->group_size, part->count);
        ((uint32_t *)groups.host)[g] = starts ? starts[example] : example;
    }
    set->groups = groups.device;
}

static void list_positions(const batch_part *part, row_set *set, transfer *input) {
    mirrored positions = transfer_take(input, set->count);
    uint32_t *position = positions.host, length = set->shared_length;
    for (uint32_t example = 0; example < part->count; example++)
        for (uint32_t i = 0; i < length; i++)
            *position++ = i;
    set->positions = positions.device;
}

static void list_history(const batch_part *part, pass *p, uint32_t domain, transfer *input) {
    const feature_settings *f = p->network->histories[domain].feature;
    row_set *set = &p->sets[domain];
    mirrored offsets = transfer_take(input, part->count + 1),
             keys = transfer_take(input, set->count);
    mirrored shares = transfer_take(input, set->count), examples = transfer_take(input, set->count);
    uint32_t *starts = offsets.host, at = 0;
    for (uint32_t example = 0; example < part->count; example++) {
        uint32_t cell[2];
        attended_cell(part, p->network, example, domain, cell);
        starts[example] = at;
        uint32_t length = cell[1] - cell[0];
        float share = pooling_share(f, length);
        for (size_t i = 0; i < length; i++) {
            ((uint32_t *)keys.host)[at + i] = part->keys[cell[0] + i];
            ((float *)shares.host)[at + i] = share;
            ((uint32_t *)examples.host)[at + i] = example;
        }
        at += length;
    }
    assert(at == set->count);
    starts[part->count] = at;
    set->by_example = (sparse_index){offsets.device, keys.device, shares.device};
    set->examples = examples.device;
    if (set->shared_length > 0)
        list_positions(part, set, input);
    list_groups(part, p, starts, set, input);
}

/* A counting sort of the ids' uses, by list and key. It keeps the batch's order within each, so a
 * key's gradient is one chain of sums however the batch is cut into parts. */
typedef struct {
    const batch_part *part;
    const pass *pass;
    uint32_t *next;  /* by bucket: where to write; while counting, the size of the bucket before */
    uint32_t *items; /* NULL while counting */
    float *weights;
    const float *id_weights; /* NULL if the batch has none */
} use_sorter;

/* What is the same for all cells of some neighbouring fields. A list is given by its first bucket.
 */
typedef struct {
    uint32_t place, count;
    uint32_t wide_list, vector_list;
    uint32_t domain, column;
} field_uses;

/* A cell's uses in one list. Their gradients start at `item`, and are `item_step` apart. */
typedef struct {
    uint32_t list, item, item_step;
    float weight;
} cell_uses;

static inline void sort_cell(use_sorter s, const uint32_t *keys, uint32_t first, uint32_t end,
                             cell_uses uses) {
    for (uint32_t i = first; i < end; i++, uses.item += uses.item_step) {
        uint32_t at = s.next[uses.list + keys[i]]++;
        if (s.items)
            s.items[at] = uses.item;
        if (s.weights)
            s.weights[at] = s.id_weights ? uses.weight * s.id_weights[i] : uses.weight;
    }
}

uint32_t part_gradient_place(const pass *p, slice s, uint32_t row) {
    size_t start = (size_t)(p->gradients[s.tensor] - (const float *)p->memory.data);
    return (uint32_t)(start + (size_t)row * p->network->tensors[s.tensor].width + s.first);
}

/* Fields go together if nothing that the sorter writes tells them apart. */
static bool go_together(const use_sorter *s, field_uses a, field_uses b) {
    return a.wide_list == b.wide_list && a.vector_list == b.vector_list && a.domain == EXAMPLES &&
           b.domain == EXAMPLES && (!s->items || (a.vector_list == NO_LIST && !s->weights));
}

batch_field part_field(const network *n, uint32_t place) {
    const feature_settings *f = n->settings->fields.items[place];
    return (batch_field){.table = f->table_number,
                         .vector_list = f->width > 0 ? n->fields[place].list : NO_LIST,
                         .wide_list = f->use != USE_DEEP ? (uint32_t)n->widths.count : NO_LIST,
                         .column = n->fields[place].column};
}

static size_t plan_uses(const use_sorter *s, field_uses *plans) {
    const network *n = s->pass->network;
    uint32_t keys = s->pass->key_count;
    size_t count = 0;
    for (uint32_t place = 0; place < n->settings->fields.count; place++) {
        batch_field f = part_field(n, place);
        field_uses own = {place,
                          1,
                          f.wide_list != NO_LIST ? f.wide_list * keys : NO_LIST,
                          f.vector_list != NO_LIST ? f.vector_list * keys : NO_LIST,
                          n->fields[place].domain,
                          f.column};
        if (count > 0 && go_together(s, plans[count - 1], own))
            plans[count - 1].count++;
        else
            plans[count++] = own;
    }
    return count;
}

static void sort_history(use_sorter s, uint32_t example, field_uses f, uint32_t *rows) {
    const network *n = s.pass->network;
    slice keys = n->histories[f.domain].keys;
    uint32_t read[2];
    attended_cell(s.part, n, example, f.domain, read);
    sort_cell(s, s.part->keys, read[0], read[1],
              (cell_uses){f.vector_list, part_gradient_place(s.pass, keys, *rows),
                          n->tensors[keys.tensor].width, 1.0f});
    *rows += read[1] - read[0];
}

static float share_of(const use_sorter *s, size_t place, const uint32_t *cell) {
    const feature_settings *f = s->pass->network->settings->fields.items[place];
    return s->id_weights ? weighted_pooling_share(s->part->batch, f, cell)
                         : pooling_share(f, cell[1] - cell[0]);
}

/* It is inlined into both of its calls, so that the counting one does nothing but count. */
static inline __attribute__((always_inline)) void sort_uses(use_sorter s) {
    const network *n = s.pass->network;
    const uint32_t *keys = s.part->keys, *cell = cell_at(s.part, 0, 0);
    uint32_t history_rows[MOST_DOMAINS] = {0};
    field_uses plans[MOST_FEATURES];
    size_t plan_count = plan_uses(&s, plans);
    for (uint32_t example = 0; example < s.part->count; example++) {
        uint32_t logit = part_gradient_place(s.pass, LOGIT, example);
        uint32_t vectors = part_gradient_place(s.pass, (slice){.tensor = n->vectors}, example);
        for (size_t i = 0; i < plan_count; cell += plans[i++].count) {
            field_uses f = plans[i];
            uint32_t first = cell[0], end = cell[f.count];
            bool has_share = s.weights && (s.id_weights || end - first > 1);
            float share = has_share ? share_of(&s, f.place, cell) : 1.0f;
            if (f.wide_list != NO_LIST)
                sort_cell(s, keys, first, end, (cell_uses){f.wide_list, logit, 0, share});
            if (f.domain != EXAMPLES)
                sort_history(s, example, f, &history_rows[f.domain]);
            else if (f.vector_list != NO_LIST)
                sort_cell(s, keys, first, end,
                          (cell_uses){f.vector_list, vectors + f.column, 0, share});
        }
    }
}

static void list_by_key(const batch_part *part, pass *p, transfer *input) {
    size_t buckets = bucket_count(p);
    mirrored offsets = transfer_take(input, buckets + 2), weights = {0};
    uint32_t *bounds = offsets.host;
    memset(bounds, 0, (buckets + 2) * sizeof *bounds);
    sort_uses((use_sorter){part, p, .next = bounds + 2});
    for (size_t i = 2; i < buckets + 2; i++)
        bounds[i] += bounds[i - 1];
    assert(bounds[buckets + 1] <= 2 * id_count(part));
    mirrored items = transfer_take(input, bounds[buckets + 1]);
    if (p->by_field.weights)
        weights = transfer_take(input, bounds[buckets + 1]);
    const float *id_weights = part->batch->has_id_weights ? part->batch->id_weights.items : NULL;
    sort_uses((use_sorter){part, p, bounds + 1, items.host, weights.host, id_weights});
    p->by_key = (sparse_index){offsets.device, items.device, weights.device};
}

void part_list(const batch_part *part, pass *p, transfer *input) {
    list_groups(part, p, NULL, &p->sets[EXAMPLES], input);
    for (uint32_t domain = FIRST_HISTORY; domain < p->network->domain_count; domain++)
        list_history(part, p, domain, input);
    if (part->training && part->keys)
        list_by_key(part, p, input);
}

/* Budgets are in pass_bytes. */
enum { USUAL_BUDGET = 1 << 30, SCORING_BUDGET = 1 << 27, CORE_BUDGET = 1 << 20 };

bool next_micro_batch(batch_part *part) {
    part->first += part->count;
    part->count = (uint32_t)size_min(part->count, part->end - part->first);
    return part->count > 0;
}

/* Histories make some parts larger than others. */
static bool all_fit(batch_part part, uint64_t budget, pass *p) {
    do {
        part_count_rows(&part, p);
        if (pass_bytes(p, part.training) > budget)
            return false;
    } while (next_micro_batch(&part));
    return true;
}

static uint32_t size_of_one_in(const batch_part *whole, uint32_t parts) {
    size_t size = round_up(divide_up(whole->count, parts), size_max(whole->group_size, 1));
    return (uint32_t)size_min(size, whole->count);
}

static batch_part halved_to_fit(batch_part part, uint64_t budget, pass *p) {
    while (size_of_one_in(&part, 2) < part.count && !all_fit(part, budget, p))
        part.count = size_of_one_in(&part, 2);
    return part;
}

/* A core is fastest while a part's tensors stay in its cache. But each part reads all the weights,
 * so it should not be small beside them. */
static uint64_t scoring_budget(const pass *p, unsigned threads) {
    if (!p->device->shares_host_memory)
        return SCORING_BUDGET;
    size_t weights = p->network->weight_count * sizeof(float);
    return size_min(threads * size_max(CORE_BUDGET, 2 * weights), SCORING_BUDGET);
}

static batch_part own_share(const batch *b, const team *ranks, uint32_t group_size) {
    item_range own =
        team_share(ranks, ranks ? ranks->rank : 0, b->count, group_size ? group_size : 1);
    return (batch_part){.batch = b,
                        .first = own.first,
                        .count = own.count,
                        .end = own.first + own.count,
                        .group_size = group_size};
}

batch_part first_scored_part(const batch *b, const team *ranks, pass *p, unsigned threads) {
    return halved_to_fit(own_share(b, ranks, 0), scoring_budget(p, threads), p);
}

bool part_reserve_largest(pass *p, error *err) {
    return device_buffer_reserve(&p->memory, p->stream, SCORING_BUDGET, err);
}

batch_part first_micro_batch(const model_settings *settings, const batch *b, const team *ranks,
                             pass *p) {
    const train_settings *train = &settings->train;
    batch_part part = own_share(b, ranks, p->network->normalizes ? settings->model.norm_group : 0);
    part.training = true;
    uint64_t budget = train->memory_budget;
    if (train->micro_batches > 0)
        part.count = size_of_one_in(&part, train->micro_batches);
    else if (budget == 0)
        budget = USUAL_BUDGET;
    return budget > 0 ? halved_to_fit(part, budget, p) : part;
}
