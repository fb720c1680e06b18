/* The ranks of one MPI job. NULL stands for a process that is alone.
 *
 * Calls that take an error are collective: each rank makes the same ones in the same order, on its
 * main thread. After a failure a rank must make no more. MPI only moves bytes here, so no result
 * depends on how it would have ordered a sum. */
#pragma once

#include "base/memory.h"
#include "base/span.h"

#include <stdint.h>

/* Filled in by the MPI plug-in, which ends the job itself if MPI fails. */
typedef struct {
    unsigned rank, size;
    void (*trade_sizes)(const int *out, int *in);
    void (*trade)(const void *out, const int *out_sizes, const int *out_starts, void *in,
                  const int *in_sizes, const int *in_starts);
    /* For a rank that has failed: whether all others do too, within that time. */
    bool (*all_fail)(double seconds);
    void (*leave)(void);
    void (*end_job)(int status);
} team;

/* NULL if the plug-in is of another release. */
typedef const team *team_join_function(const char *release);
#define TEAM_JOIN_SYMBOL "clickd_team_join"

/* The leader writes the job's results. */
static inline bool team_leads(const team *t) {
    return !t || t->rank == 0;
}

typedef struct {
    uint32_t first, count;
} item_range;

/* A rank's even share of some items, in whole units. Lower ranks get what is left over. */
item_range team_share(const team *t, unsigned rank, uint32_t items, uint32_t unit);

/* Bytes for each rank, or from each; every parcel starts 8-aligned. All zeros is empty. */
typedef struct {
    ARRAY(char) bytes;
    ARRAY(int) sizes, starts;
} parcels;

void parcels_clear(parcels *p);
void parcels_free(parcels *p);

/* Room for the next rank's parcel, until the next call. Not collective. */
void *parcels_add(parcels *p, size_t size, error *err);

static inline span parcel_of(const parcels *p, unsigned rank) {
    assert(rank < p->sizes.count);
    return (span){p->bytes.items + p->starts.items[rank], (size_t)p->sizes.items[rank]};
}

/* `out` has a parcel for each rank. */
bool team_exchange(const team *t, const parcels *out, parcels *in, error *err);

/* Gives every rank each one's bytes. */
bool team_gather(const team *t, span own, parcels *in, error *err);

/* Leaves the same sums on every rank, each added up in the ranks' order. */
bool team_sum(const team *t, float *values, uint32_t count, parcels *scratch, error *err);

/* The calls from here on also take a NULL team. team_meet returns once all ranks have called it. */
bool team_meet(const team *t, error *err);
bool team_total(const team *t, uint64_t *value, error *err);
bool team_least(const team *t, uint64_t *value, error *err);

/* Fails on every rank unless all have the same hash. `what` says of what. */
bool team_agree(const team *t, uint64_t hash, const char *what, error *err);
