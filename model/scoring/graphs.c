#include "model/scoring/graphs.h"

#include "model/network/lookup_plan.h"

/* Beyond the first two, at most a third of a size is padding. */
static const uint32_t sizes[] = {16,  32,   48,   64,   96,   128,  192,  256,  384,   512,
                                 768, 1024, 1536, 2048, 3072, 4096, 6144, 8192, 12288, 16384};
static_assert(COUNT_OF(sizes) == MOST_GRAPHS, "a graph for each size");

/* What bounds the largest graph: its pass_bytes, and the rows of its ids. */
enum { PASS_BUDGET = 64 << 20, ID_ROWS_BUDGET = 32 << 20, IDS_IN_A_CELL = 2 };

static size_t id_row_bytes(const scoring_graphs *g) {
    return (size_t)g->lookup.row_quads * QUAD * sizeof(float);
}

static uint32_t count_sizes(pass *p) {
    uint32_t count = 0;
    for (; count < MOST_GRAPHS; count++) {
        p->sets[EXAMPLES].count = sizes[count];
        size_t request = (size_t)sizes[count] * sizeof(uint32_t) *
                         (p->network->settings->fields.count + p->network->settings->numbers.count);
        if (pass_bytes(p, false) + request > PASS_BUDGET)
            break;
    }
    return count;
}

static bool reserve(scoring_graphs *g, uint32_t examples, error *err) {
    stream *s = g->pass.stream;
    size_t cells = (size_t)examples * g->lookup.field_count;
    size_t numbers = (size_t)examples * g->lookup.number_count;
    g->most_ids = size_min(IDS_IN_A_CELL * cells, ID_ROWS_BUDGET / id_row_bytes(g));
    size_t request = transfer_room(sizeof(lookup_request)) + transfer_room(cells + 1) +
                     transfer_room(numbers) + transfer_room(2 * g->most_ids) +
                     transfer_room(g->most_ids);
    g->pass.sets[EXAMPLES].count = examples;
    return transfer_begin(&g->request, s, request, err) &&
           transfer_begin(&g->results, s, transfer_room(examples) + g->most_ids, err) &&
           device_buffer_reserve(&g->id_rows, s, g->most_ids * id_row_bytes(g), err) &&
           device_buffer_reserve(&g->numbers, s, numbers * sizeof(float), err) &&
           pass_reserve(&g->pass, false, err);
}

/* The results are the logits of all the size's examples, and then the ids' statuses. */
static size_t logit_bytes(const scoring_graphs *g) {
    return transfer_room(sizes[g->size]);
}

/* The pass was reserved for the largest size, and its arrays serve all smaller ones. */
static void queue_forward(scoring_graphs *g, const dense_weights *weights, bool probes) {
    lookup_args args = g->lookup;
    args.buckets = probes ? args.buckets : NULL;
    args.statuses = (uint8_t *)g->results.device.data + logit_bytes(g);
    g->pass.weights = weights;
    g->pass.sets[EXAMPLES].count = sizes[g->size];
    lookup_and_forward(&g->pass, args);
}

static void queue_first_pass(void *context) {
    scoring_graphs *g = context;
    queue_forward(g, g->pass.weights, true);
}

static void connect_memory(scoring_graphs *g, const model *m) {
    card_cache cache = row_probe_cache(m->tiers);
    g->lookup.request = g->request.device.data;
    g->lookup.buckets = cache.buckets;
    g->lookup.slots = cache.slots;
    g->lookup.slot_stride = cache.slot_stride;
    g->lookup.id_rows = g->id_rows.data;
    g->pass.weights = m->for_graphs.set;
    g->pass.values[TENSOR_NUMBERS] = g->numbers.data;
    g->pass.values[TENSOR_LOGIT] = g->results.device.data;
}

bool graphs_record(scoring_graphs *g, model *m, stream *s, error *err) {
    const card_operations *card = m->device->card;
    if (!card || row_store_team(m->store) || m->network->domain_count > FIRST_HISTORY)
        return true;
    g->pass = (pass){m->network, m->device, s, .threads = 1, .mode.precision = m->pool.precision};
    uint32_t count = count_sizes(&g->pass);
    if (count == 0)
        return true;
    if (!lookup_plan_upload(m->network, s, &g->plan, &g->lookup, err) ||
        !reserve(g, sizes[count - 1], err) || !m->device->synchronize(s, err))
        return false;
    connect_memory(g, m);
    for (g->size = 0; g->size < count; g->size++) {
        g->by_size[g->size] = card->record(s, queue_first_pass, g, err);
        if (!g->by_size[g->size])
            return false;
        g->count++;
    }
    return m->device->synchronize(s, err);
}

void graphs_free(scoring_graphs *g, const backend *device) {
    for (uint32_t i = 0; i < g->count; i++)
        device->card->graph_destroy(g->by_size[i]);
    transfer_free(&g->plan, device);
    transfer_free(&g->request, device);
    transfer_free(&g->results, device);
    device_buffer_free(&g->id_rows, device);
    device_buffer_free(&g->numbers, device);
    device_buffer_free(&g->pass.memory, device);
}

bool graphs_fit(const scoring_graphs *g, const batch *b) {
    return g->count > 0 && b->count <= sizes[g->count - 1] && batch_id_count(b) <= g->most_ids;
}

/* Returns where the words begin in the request. */
static uint32_t put_words(transfer *request, const void *words, size_t count) {
    const char *start = transfer_put(request, words, count).host;
    return (uint32_t)((size_t)(start - request->host) / sizeof(uint32_t));
}

void graphs_stage(scoring_graphs *g, const batch *b) {
    assert(graphs_fit(g, b));
    size_t ids = batch_id_count(b);
    for (g->size = 0; sizes[g->size] < b->count;)
        g->size++;
    g->request.used = 0;
    lookup_request *r = transfer_take(&g->request, sizeof *r / sizeof(uint32_t)).host;
    r->examples = b->count;
    r->shared_fields = b->shared_fields;
    r->offsets = put_words(&g->request, b->offsets.items, (size_t)b->count * b->fields + 1);
    r->numbers =
        put_words(&g->request, b->numbers.items, (size_t)b->count * b->numbers_per_example);
    r->ids = put_words(&g->request, b->ids.items, 2 * ids);
    r->id_weights = b->has_id_weights ? put_words(&g->request, b->id_weights.items, ids) : 0;
}

void graphs_replay(scoring_graphs *g, index_shape index, size_t ids) {
    stream *s = g->pass.stream;
    ((lookup_request *)g->request.host)->index = index;
    transfer_upload(&g->request, s);
    s->backend->card->replay(s, g->by_size[g->size]);
    g->results.used = logit_bytes(g) + ids;
    transfer_download(&g->results, s);
}

/* The graph's weights may be those of a later step by now, so this is launched kernel by kernel. */
void graphs_repeat(scoring_graphs *g, const dense_weights *weights) {
    queue_forward(g, weights, false);
    g->results.used = logit_bytes(g);
    transfer_download(&g->results, g->pass.stream);
}

const float *graphs_logits(const scoring_graphs *g) {
    return (const float *)g->results.host;
}

const uint8_t *graphs_statuses(const scoring_graphs *g) {
    return (const uint8_t *)g->results.host + logit_bytes(g);
}
