/* Works out what the features mean together: their tables, their order, and whom they refer to. */
#pragma once

#include "model/settings/settings.h"

/* Fills in what is derived, in the settings and in each feature. Errors are ERROR_USAGE. */
bool derive_fields(model_settings *s, error *err);
