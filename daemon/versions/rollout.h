/* What operators do to a running daemon. Call all but the last on the control thread only. Each
 * returns its report, or NULL; a failed save or swap leaves the daemon serving and learning as
 * before. */
#pragma once

#include "daemon/service.h"

json_t *rollout_save(service *s, const char *path, error *err);

/* `changes` is laid over the checkpoint's settings. */
json_t *rollout_load(service *s, const char *path, const config_node *changes, error *err);

json_t *rollout_roll_back(service *s, error *err);
json_t *rollout_set_paused(service *s, bool paused, error *err);
