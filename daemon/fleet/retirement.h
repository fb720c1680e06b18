/* Removes the generations that nobody follows any more, this learner's and its predecessors'. Redis
 * lists them, and so does this, in case Redis loses the list but not the rows. */
#pragma once

#include "daemon/fleet/buckets.h"
#include "daemon/fleet/fleet.h"

typedef struct {
    generation generation;
    double remove_at; /* by clock_seconds; infinite while replicas may be joining it */
} known_generation;

/* All zeros is an empty one. */
typedef ARRAY(known_generation) generation_list;

/* Before any of its keys is written. */
bool retirement_register(generation_list *known, fleet *f, bucket_set *buckets, error *err);

/* For a generation that was never announced, and so need not be kept for a while. */
void retirement_hasten(generation_list *known, generation g);

/* Spares the buckets' own generation, and the one that replicas are told to follow. */
bool retirement_sweep(generation_list *known, fleet *f, bucket_set *buckets, error *err);
