/* A scorer's graphs: a card's whole forward pass from raw ids, recorded once for each of several
 * sizes. A batch is padded to the next size. All memory is set aside beforehand. */
#pragma once

#include "cache/row_probe.h"
#include "model/features/batch.h"
#include "model/network/pass.h"
#include "model/store/model.h"

enum { MOST_GRAPHS = 20 };

/* All zeros has no graphs, and fits no batch. */
typedef struct {
    graph *by_size[MOST_GRAPHS];
    uint32_t count;
    size_t most_ids;
    pass pass;
    lookup_args lookup;
    transfer plan, request, results;
    device_buffer id_rows, numbers;
    uint32_t size; /* of the batch at hand, as a place in `by_size` */
} scoring_graphs;

/* Records none where they cannot serve: on the CPU, on ranks, or for a network with attention.
 * Free them even if this fails, once the stream has ended. */
bool graphs_record(scoring_graphs *g, model *m, stream *s, error *err);
void graphs_free(scoring_graphs *g, const backend *device);

bool graphs_fit(const scoring_graphs *g, const batch *b);

/* Copies a batch that fits into pinned memory. */
void graphs_stage(scoring_graphs *g, const batch *b);

/* Queues the upload, the graph and the download. Call it within a probe. */
void graphs_replay(scoring_graphs *g, index_shape index, size_t ids);

/* Queues the same work again on `id_rows`, where the missed ids' rows have been filled in. */
void graphs_repeat(scoring_graphs *g, const dense_weights *weights);

/* On the host, once the stream has been synchronised. */
const float *graphs_logits(const scoring_graphs *g);
const uint8_t *graphs_statuses(const scoring_graphs *g);
