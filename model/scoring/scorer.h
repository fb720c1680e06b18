/* Scores batches. Each thread has its own scorer, and none changes the model. */
#pragma once

#include "model/features/batch.h"
#include "model/store/model.h"

typedef struct scorer scorer;

scorer *scorer_create(model *m, unsigned threads, error *err);
void scorer_destroy(scorer *s);

/* For scores that reach the weights, which must not depend on the process's settings: from now on
 * it scores in fp32, whatever the model's precision. */
void scorer_use_fp32(scorer *s);

typedef struct {
    const float *scores; /* valid until the next call */
    uint64_t step;       /* that every row and weight came from */
} scoring;

/* The batch must not be empty. Check the scores with scores_are_finite before anyone sees them. */
bool scorer_score(scorer *s, const batch *b, scoring *result, error *err);

/* True once the device or the disk has failed under this scorer, for as long as the model is open.
 */
bool scorer_is_broken(const scorer *s);

/* Finite weights can still overflow on an input. The error names the first such row, from 0. */
bool scores_are_finite(const float *scores, uint32_t count, error *err);

typedef struct {
    uint32_t unknown;  /* have no row */
    uint32_t degraded; /* may have one, which did not come in time */
} absent_ids;

/* Counts distinct ids, in some rows of the batch just scored. */
absent_ids scorer_absent_ids(scorer *s, const batch *b, uint32_t first_row, uint32_t rows);

/* The id at place i of the batch just scored has a row if found[keys[i]]. */
typedef struct {
    const uint32_t *keys;
    const bool *found;
    bool all_found;
} id_lookups;

id_lookups scorer_lookups(const scorer *s);

/* Offers the cache what the last batch missed. Best called once the scores are on their way. */
void scorer_offer(scorer *s);
