/* What the files of the settings share with one another. */
#pragma once

#include "model/settings/settings.h"

/* model_settings_bind for the settings of existing weights, which were `have`. */
model_settings *model_settings_bind_over(const model_settings *have, const config_node *root,
                                         error *err);

/* Fills in what is derived, in the settings and in each feature. Errors are ERROR_USAGE. */
bool derive_fields(model_settings *s, error *err);
