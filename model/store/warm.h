#pragma once

#include "model/store/model.h"

/* Fills the cache of `cold` with its own rows for the ids that `warm` has cached, matching tables
 * by name. `warm` may go on serving and learning meanwhile. */
bool model_warm_like(model *cold, const model *warm, error *err);
