/* Admission: which of a step's new ids get a row. Deciding changes nothing, so a step can still
 * fail after it. */
#pragma once

#include "model/scoring/workspace.h"
#include "model/store/sightings.h"

/* Start from zeros. */
typedef struct {
    sighting_table seen;
    uint64_t *table_hashes;
    ARRAY(bool) refused; /* by key of the batch at hand */
    uint32_t admitted;   /* new rows, in that batch */
} admission;

/* Takes up what the model's store holds. Free it even if this fails. */
bool admission_init(admission *a, const model *m, error *err);
void admission_free(admission *a);

/* Follows a changed train.admit_memory. A failure changes nothing. */
bool admission_resize(admission *a, size_t bytes, error *err);

/* Adds earlier sightings to the facts of new ids. The facts must count the batch already. */
bool admission_decide(admission *a, workspace *w, uint32_t admit_after, error *err);

/* Stores the counts of the refused ids, once the step is applied. */
void admission_keep(admission *a, const workspace *w);

void admission_forget(admission *a, row_key key);
