/* Expiry: which rows a step removes. It is a function of the rows, the state and the step's time.
 *
 * Rows age by a clock of the model's own. It follows the steps' times but leaves out most of any
 * pause or jump, and never runs backwards, so neither downtime nor a wrong clock empties a table.
 * A sweep goes round the rows in key order, a stretch in each step, and finds the idle ones. */
#pragma once

#include "cache/row_tiers.h"
#include "model/features/batch_index.h"
#include "model/store/progress.h"

/* The state at a step of this time. All zeros if the time is 0 or `expire_after` is. */
expiry_state expiry_advanced(expiry_state e, uint32_t time, uint64_t expire_after);

/* What is reused from step to step. All zeros is empty. */
typedef struct {
    ARRAY(listed_row) stretch;
    ARRAY(row_key) idle; /* the sweep's result */
} sweep_memory;

void sweep_memory_free(sweep_memory *memory);

typedef struct {
    row_tiers *tiers;
    const progress *before; /* as it was before the step */
    uint64_t expire_after;
    batch_index *trained; /* the step's keys, which are not idle */
    uint32_t new_rows;
} sweep;

/* Lists the next stretch's idle rows, and moves `e`, from expiry_advanced, past that stretch. */
bool expiry_sweep(const sweep *s, expiry_state *e, sweep_memory *memory, error *err);
