/* A trial's figures. */
#pragma once

#include "base/json/json.h"
#include "ops/bench/load/trial.h"

/* `latency_ms` runs from when a call was due until it ended, well or not. `late_ms` is the part of
 * that before it was sent, and so the generator's own fault. `each_latency_ms` lists the
 * latencies, from the least. NULL on failure. */
json_t *trial_report(const call_records *calls, error *err);
