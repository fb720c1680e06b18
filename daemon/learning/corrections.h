/* Gives the corrections in a batch their weights, which depend on what the model scores them now.
 */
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

bool corrector_weigh(corrector *c, example_set *examples, error *err);
