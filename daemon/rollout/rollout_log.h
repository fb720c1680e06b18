/* The latest loads and rollbacks since the start, for the status page. The control thread writes.
 * Any thread may read, and never waits for a swap. */
#pragma once

#include "base/json/json.h"
#include "daemon/serving/state_folder.h"

#include <pthread.h>

typedef struct {
    pthread_mutex_t lock;
    json_t *entries; /* the newest first; NULL without memory, which only empties the list */
    version_record previous;
} rollout_log;

void rollout_log_init(rollout_log *log);
void rollout_log_destroy(rollout_log *log);

/* The version that a rollback would bring back. */
void rollout_log_set_previous(rollout_log *log, version_record previous);

/* An entry is shown as under way between these two calls. A NULL report means that it failed. */
void rollout_log_begin(rollout_log *log, const char *action, const char *path);
void rollout_log_end(rollout_log *log, const json_t *report, const error *failure);

json_t *rollout_log_to_json(rollout_log *log);
