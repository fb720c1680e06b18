/* Counts of what clients have sent since the process began. Any thread may count. */
#pragma once

#include "base/json/json.h"
#include "daemon/net/prometheus.h"
#include "model/features/encoder.h"

typedef struct traffic traffic;

typedef enum {
    CALL_PREDICT,
    CALL_FEEDBACK,
    CALL_DESCRIBE,
    CALL_INFER,
    CALL_HTTP_PREDICT,
    CALL_HTTP_INFER,
    CALL_HTTP_FEEDBACK,
    CALL_KINDS,
} call_kind;

traffic *traffic_create(error *err);
void traffic_destroy(traffic *t);

void traffic_count_call(traffic *t, call_kind kind, const error *failure, double seconds);
void traffic_count_scores(traffic *t, uint32_t scores, uint32_t unknown_ids);
void traffic_count_batch(traffic *t);

/* Counts unknown and absent features by name, and logs each name once. */
feature_observer traffic_feature_observer(traffic *t);

void traffic_write_metrics(traffic *t, exposition *out);
json_t *traffic_to_json(traffic *t);
