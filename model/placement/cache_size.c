#include "model/placement/cache_size.h"

#include "base/cgroup.h"
#include "base/memory.h"
#include "cache/cache_index.h"

#include <math.h>
#include <unistd.h>

/* The rest of the card is for the driver, and for what the estimates below miss. */
#define SHARE_OF_CARD 0.9
#define SHARE_OF_HOST 0.25

/* On a card that is too small for the estimates, the cache gets this much of its model's part. */
#define LEAST_SHARE 0.125

/* A pass's budget, cuBLAS's workspace, and the ids and rows of the largest graph. */
#define SCORER_BYTES (224.0 * (1 << 20))

/* Of the card, for the lanes of one version. */
#define SHARE_FOR_LANES 0.125
enum { FEWEST_LANES = 4 };

/* Beside its lanes, a model has a trainer, and scorers for the breaker, the gate and its frozen
 * copy. Readers and commits pin sets of dense weights, each with a packed copy. */
enum { OTHER_SCORERS = 4, OFFLINE_SCORERS = 2, DENSE_COPIES = 12 };

/* Values and gradients, in buffers that have room to grow. */
enum { STEP_COPIES = 4 };

size_t host_memory_bytes(void) {
    return size_min((size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE),
                    cgroup_memory_bytes());
}

/* As if every history were full, and every id of a batch distinct. */
static double step_bytes(const network *n, size_t row_bytes) {
    const model_settings *s = n->settings;
    double floats = 0, ids = 0;
    for (const tensor *t = n->tensors; t < n->tensors + n->tensor_count; t++)
        floats += (double)t->width *
                  (t->domain == EXAMPLES ? 1 : n->histories[t->domain].feature->max_length);
    for (size_t i = 0; i < s->fields.count; i++)
        ids += s->fields.items[i]->type == FEATURE_SEQUENCE ? s->fields.items[i]->max_length : 1;
    return STEP_COPIES * (floats * sizeof(float) + ids * (double)row_bytes) * s->train.batch_size;
}

static double bytes_beside_cache(const network *n, size_t row_bytes, unsigned lanes) {
    return SCORER_BYTES * (lanes > 0 ? lanes + OTHER_SCORERS : OFFLINE_SCORERS) +
           DENSE_COPIES * (double)(n->floats * sizeof(float)) + step_bytes(n, row_bytes);
}

unsigned lanes_within(size_t card_bytes) {
    return (unsigned)fmax(SHARE_FOR_LANES * (double)card_bytes / SCORER_BYTES, FEWEST_LANES);
}

static double versions_of(unsigned lanes) {
    return lanes > 0 ? 2 : 1;
}

static double caches_of(unsigned lanes) {
    return lanes > 0 ? 1 + 1.0 / CACHE_TO_FROZEN_CACHE : 1;
}

size_t card_bytes_needed(unsigned lanes, size_t cache_bytes, const network *n, size_t row_bytes) {
    double beside = bytes_beside_cache(n, row_bytes, lanes);
    double part = cache_bytes > 0 ? beside + caches_of(lanes) * (double)cache_bytes
                                  : beside / (1 - LEAST_SHARE);
    return (size_t)(versions_of(lanes) * part / SHARE_OF_CARD);
}

size_t cache_size_within(model_room room, const network *n, size_t row_bytes) {
    double versions = versions_of(room.lanes), caches = caches_of(room.lanes);
    double part = SHARE_OF_CARD * fmin((double)room.card_bytes / versions, (double)room.free_now);
    double on_card = fmax(part - bytes_beside_cache(n, row_bytes, room.lanes), LEAST_SHARE * part);
    double index_bytes = (double)cache_index_slot_bytes();
    double slots = SHARE_OF_HOST * (double)room.host_bytes / versions / index_bytes;
    return (size_t)(fmin(on_card, slots * ((double)row_bytes + index_bytes)) / caches);
}
