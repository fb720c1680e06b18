/* A daemon's part in a fleet: as the learner that publishes, or as a replica. A daemon that stands
 * alone has one too, with neither a lease nor a forwarder. */
#pragma once

#include "daemon/fleet/settings.h"
#include "daemon/journal/stream_id.h"
#include "daemon/serving/served_model.h"

/* The fleet's figures in `status`. Any thread may read and change them. */
typedef struct {
    atomic_uint_fast64_t generations, updates; /* published, or followed */
    atomic_uint_fast64_t rows_published, published_step;
    atomic_uint_fast64_t forwarded, rejected;
    _Atomic double lag;        /* of the last update: from its first change to its serving here */
    _Atomic double current_at; /* by clock_seconds: when nothing newer was last known to exist */
} fleet_counts;

typedef struct {
    served_model *served;
    const fleet_settings *settings;
    bool is_replica;
    struct lease *lease;            /* of a learner that publishes, or NULL */
    struct forwarder *forwarder;    /* of a replica, or NULL */
    stream_id snapshot_needs_after; /* the stream's place for the snapshot that is being taken */
    fleet_counts counts;
    problem problem; /* of publishing, or of a replica's commits */
} fleet;
