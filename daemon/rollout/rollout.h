/* Saving, loading and rolling back, on the control thread only. Each returns its report, or NULL; a
 * failure leaves the daemon serving and learning as before. */
#pragma once

#include "daemon/rollout/control.h"
#include "daemon/rollout/rollout_settings.h"

/* Both save the serving version. rollout_save also notes where, so that a repair can find it. */
json_t *rollout_write(control *c, const char *path, error *err);
json_t *rollout_save(control *c, const char *path, error *err);

typedef struct {
    const config_node *changes; /* laid over the checkpoint's settings */
    bool force;                 /* whatever the quality gate says */
    catch_up_choice catch_up;   /* whether to catch up from where the checkpoint's data ends */
    bool has_since;             /* catch up on all that was received from `since` on instead */
    uint64_t since;
    bool unattended; /* no operator asked, so a backlog that waits for one goes on waiting */
} load_options;

json_t *rollout_load(control *c, const char *path, const load_options *options, error *err);

json_t *rollout_roll_back(control *c, error *err);
