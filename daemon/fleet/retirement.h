/* Removes the generations that nobody follows any more, this learner's and its predecessors'. Redis
 * has a list of them. The learner keeps its own too, in case Redis loses the list but not the rows.
 */
#pragma once

#include "daemon/fleet/buckets.h"
#include "daemon/fleet/fleet.h"

typedef struct {
    generation generation;
    double remove_at; /* by clock_seconds; infinite while replicas may be joining it */
} known_generation;

/* All zeros is an empty one. */
typedef ARRAY(known_generation) generation_list;

/* Puts the buckets' generation on both lists. Call it before any of its keys is written. */
bool retirement_register(generation_list *known, fleet *f, bucket_set *buckets, error *err);

/* Lets a generation go at the next sweep. It is for one that was never announced. */
void retirement_hasten(generation_list *known, generation g);

/* Removes the generations whose time is up. It spares the buckets' own, and the one that replicas
 * are told to follow. */
bool retirement_sweep(generation_list *known, fleet *f, bucket_set *buckets, error *err);
