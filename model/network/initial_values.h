/* Where weights start. Each value is a hash of the seed and its place, so neither the order of
 * arrival nor the thread that asks can change it. */
#pragma once

#include "cache/row.h"
#include "model/network/network.h"

/* Fills all of the network's `floats`. */
void initial_dense(const network *n, float *values);

/* One whole row, from (seed, table, id). The room beyond its table's dim is zeros, and stays so. */
void initial_row(const model_settings *settings, row_key key, float *row);
