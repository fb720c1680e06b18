/* One look at the daemon, and the two ways to show it: `clickd status` and /metrics. */
#pragma once

#include "daemon/api/service.h"

enum { MOST_PROBLEMS = 7 + MOST_FINDINGS + AUTOMATION_PROBLEMS };

/* A replica leaves all that concerns learning as zeros, apart from the step and the rows. */
typedef struct {
    version_record version;
    learning_status learning;
    live_figures live;
    join_counts join;
    double backlog_seconds;
    row_statistics rows;
    journal_summary journal;
    uint64_t journal_damage;
    uint64_t damaged_files;
    automation_status automation;
    const char *lease; /* its state; NULL without one */
    error problems[MOST_PROBLEMS];
    size_t problem_count;
} daemon_status;

/* From any thread, while the service has a version. */
bool status_gather(service *s, daemon_status *status, error *err);

json_t *status_to_json(const service *s, const daemon_status *status, error *err);
void status_write_metrics(service *s, const daemon_status *status, exposition *out);
