/* What settings.c shares with the files beside it. */
#pragma once

#include "model/settings/settings.h"

/* model_settings_bind for the settings of existing weights, which were `have`. */
model_settings *model_settings_bind_over(const model_settings *have, const config_node *root,
                                         error *err);
