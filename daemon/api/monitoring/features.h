/* The serving version's counts by feature, over all its lanes. From any thread, while the service
 * has a version. */
#pragma once

#include "daemon/net/prometheus.h"
#include "daemon/serving/served_model.h"

void features_write_metrics(served_model *s, exposition *out);
json_t *features_to_json(served_model *s);
