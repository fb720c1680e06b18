#pragma once

#include "model/settings/settings.h"

/* Saves a model at step 0 whose tables share `rows` evenly. Ids are spread over 63 bits. No weight
 * is zero, and all are as large as training leaves them, so that each bears on the scores. Memory
 * does not grow with the rows. */
bool make_checkpoint(const model_settings *settings, uint64_t rows, const char *path, error *err);
