/* One trial of an open loop: calls leave by a schedule, whether or not earlier ones were answered.
 * A closed loop would send less to a stalled server, and so hide the stall. */
#pragma once

#include "ops/bench/load/requests.h"

#include <stdint.h>

typedef struct {
    const char *address, *method;
    double rate, seconds; /* calls a second, on average, and for how long */
    double timeout;       /* of each call */
    uint64_t seed;        /* of the schedule, and of the request that comes first */
} trial_plan;

/* Times are in seconds from the trial's start. */
typedef struct {
    double due, sent, ended;
    const char *failure; /* NULL for a call that was answered with OK */
} call_record;

typedef ARRAY(call_record) call_records;

/* Returns once every call has ended; a stop signal cuts the schedule short. Free the records' items
 * even if this fails. */
bool trial_run(const trial_plan *plan, const request_file *requests, call_records *calls,
               error *err);
