/* Where weights start. Each value is a hash of the seed and its place, so neither the order of
 * arrival nor the thread that asks can change it. */
#pragma once

#include "cache/row.h"
#include "model/network/network.h"

/* All dense weights, followed by their optimizer's state. */
void initial_dense(const network *n, const train_settings *train, float *values);

/* One whole row, from (seed, table, id). */
void initial_row(const network *n, const train_settings *train, row_key key, float *row);
