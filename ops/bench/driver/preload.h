#pragma once

#include "model/store/model.h"

/* Offers the cache every row of the store, in key order. */
bool preload_rows(model *m, error *err);
