#include "daemon/rollout/rollout_log.h"

#include "base/clock.h"
#include "base/time_text.h"

enum { ENTRIES_KEPT = 10 };

void rollout_log_init(rollout_log *log) {
    *log = (rollout_log){.entries = json_array()};
    pthread_mutex_init(&log->lock, NULL);
}

void rollout_log_destroy(rollout_log *log) {
    json_decref(log->entries);
    pthread_mutex_destroy(&log->lock);
}

void rollout_log_set_previous(rollout_log *log, version_record previous) {
    pthread_mutex_lock(&log->lock);
    log->previous = previous;
    pthread_mutex_unlock(&log->lock);
}

void rollout_log_begin(rollout_log *log, const char *action, const char *path) {
    json_t *entry = json_pack("{ss ss so}", "time", time_format(clock_wall_ms()).text, "action",
                              action, "path", json_any_string(path));
    pthread_mutex_lock(&log->lock);
    if (json_array_insert_new(log->entries, 0, entry) != 0)
        json_array_clear(log->entries); /* or an earlier entry would get this one's end */
    json_array_remove(log->entries, ENTRIES_KEPT);
    pthread_mutex_unlock(&log->lock);
}

void rollout_log_end(rollout_log *log, const json_t *report, const error *failure) {
    json_t *outcome = report ? json_deep_copy(report) : json_any_string(failure->message);
    pthread_mutex_lock(&log->lock);
    json_object_set_new(json_array_get(log->entries, 0), report ? "report" : "refusal", outcome);
    pthread_mutex_unlock(&log->lock);
}

json_t *rollout_log_to_json(rollout_log *log) {
    pthread_mutex_lock(&log->lock);
    json_t *object = json_pack("{ss so}", "previous_version", log->previous.name, "rollouts",
                               log->entries ? json_deep_copy(log->entries) : json_array());
    pthread_mutex_unlock(&log->lock);
    return object;
}
