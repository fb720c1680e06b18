/* Tells a card's fused lookup what the layers that it stands for would do. */
#pragma once

#include "model/network/pass.h"

/* Queues the upload of the plan's arrays in `plan`, which starts out empty, and sets the members of
 * `args` that follow from the network alone. */
bool lookup_plan_upload(const network *n, stream *s, transfer *plan, lookup_args *args, error *err);

/* Queues the lookup into a pass that has been reserved, and then the rest of its forward. */
void lookup_and_forward(pass *p, lookup_args args);
