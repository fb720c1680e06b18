/* Weighs the rows of a batch that are learned at once. A correction's weight depends on what the
 * model scores it now. */
#pragma once

#include "daemon/examples/reader.h"
#include "model/scorer.h"

typedef struct {
    model *model;
    scorer *scorer; /* made at the first correction */
    batch rows;
} corrector;

corrector corrector_for(model *m);
void corrector_free(corrector *c);

bool corrector_weigh(corrector *c, example_set *examples, uint32_t batch_size, error *err);
