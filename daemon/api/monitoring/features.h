/* The serving version's counts by feature, over all its lanes. From any thread, while the service
 * has a version. */
#pragma once

#include "daemon/api/service.h"

void features_write_metrics(service *s, exposition *out);
json_t *features_to_json(service *s);
