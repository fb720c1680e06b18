/* Scores batches. Each thread has its own scorer, and none changes the model. */
#pragma once

#include "model/features/batch.h"
#include "model/store/model.h"

typedef struct scorer scorer;

scorer *scorer_create(model *m, unsigned threads, error *err);

/* A scorer with one thread, for requests. On a card, its work goes before that of learning. */
scorer *scorer_create_urgent(model *m, error *err);

/* A scorer with one thread, for a daemon's work beside its requests. It has no graphs, since a
 * graph holds up the cache's writers while it waits for the card, and they would hold up requests.
 */
scorer *scorer_create_for_checks(model *m, error *err);
void scorer_destroy(scorer *s);

/* From now on the scorer works in fp32, whatever the model's precision. That is for scores that
 * reach the weights, which must not depend on the process's settings. */
void scorer_use_fp32(scorer *s);

typedef struct {
    const float *scores; /* valid until the next call */
    uint64_t step;       /* that every row and weight came from */
} scoring;

/* The batch must not be empty. Check the scores with scores_are_finite before anyone sees them. */
bool scorer_score(scorer *s, const batch *b, scoring *result, error *err);

/* True for good once the device or the disk has failed under this scorer. */
bool scorer_is_broken(const scorer *s);

/* Finite weights can still overflow on an input. The error names the first such example, from 0. */
bool scores_are_finite(const float *scores, uint32_t count, error *err);

typedef struct {
    uint32_t unknown;  /* have no row */
    uint32_t degraded; /* may have one, which did not come in time */
} absent_ids;

/* Counts distinct ids, in the batch just scored. */
absent_ids scorer_absent_ids(const scorer *s);

/* Unless `all_found`, the id at place i of the batch just scored has a row if found[keys[i]]. */
typedef struct {
    const uint32_t *keys;
    const bool *found;
    bool all_found;
} id_lookups;

id_lookups scorer_lookups(const scorer *s);

/* Offers the cache what the last batch missed. Best called once the scores are on their way. */
void scorer_offer(scorer *s);
