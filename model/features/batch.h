/* Encoded examples, one after the other, in host memory. */
#pragma once

#include "base/memory.h"
#include "model/settings/settings.h"

#include <math.h>

/* Keeps every position in a batch within 32 bits. */
enum { MOST_BATCH_VALUES = 1 << 28 };

typedef struct {
    uint32_t count; /* of examples */
    uint32_t fields, numbers_per_example;
    ARRAY(float) numbers; /* those still to be standardised are NaN where they are missing */
    ARRAY(uint64_t) ids;
    ARRAY(uint32_t)
    offsets; /* cell (e, f) is ids[offsets[e * fields + f]] up to the next */
    ARRAY(float) labels, weights;
    ARRAY(float) id_weights; /* one for each id, but only with has_id_weights */
    bool has_id_weights;
    /* Only a request's batch, which is only scored, can share its context among its examples. The
     * first `shared_fields` fields then have their ids in example 0 alone. */
    bool shares_context;
    uint32_t shared_fields;
} batch;

/* A cell is one field of one example. Its ids lie from cell[0] up to cell[1]. */
static inline const uint32_t *batch_cell(const batch *b, uint32_t example, uint32_t place) {
    return b->offsets.items + (place < b->shared_fields ? 0 : (size_t)example * b->fields) + place;
}

/* What each of a field's `ids` counts in its pooled value. */
static inline float pooling_share(const feature_settings *f, uint32_t ids) {
    return f->pooling == POOLING_MEAN && ids > 0 ? 1.0f / (float)ids : 1.0f;
}

/* pooling_share where ids have weights. The caller multiplies the share by each id's weight. */
static inline float weighted_pooling_share(const batch *b, const feature_settings *f,
                                           const uint32_t *cell) {
    float total = 0;
    for (uint32_t i = cell[0]; f->pooling == POOLING_MEAN && i < cell[1]; i++)
        total += fabsf(b->id_weights.items[i]);
    return total > 0 ? 1.0f / total : 1.0f;
}

/* An empty batch for a model's features. */
batch batch_empty(const model_settings *settings);
void batch_free(batch *b);

static inline size_t batch_id_count(const batch *b) {
    return b->count > 0 ? b->offsets.items[(size_t)b->count * b->fields] : 0;
}

/* Call before adding examples, saying whether their ids have weights. Once any id in the batch has
 * a weight, all get one, and whoever adds ids must write theirs. */
bool batch_expect_id_weights(batch *b, bool are_coming, error *err);

/* Gives `count` ids, from `first` on, the weight 1. Does nothing unless the batch has weights. */
void batch_fill_id_weights(batch *b, size_t first, size_t count);

/* Makes room for so many more examples and ids. The caller writes them, and then raises `count`. */
bool batch_reserve(batch *b, size_t examples, size_t ids, error *err);

bool batch_append(batch *b, const batch *source, uint32_t first, uint32_t count, error *err);
