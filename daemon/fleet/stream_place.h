/* A snapshot's place in the feedback stream: its place in its learner's journal, in terms that
 * mean the same to a learner with another journal.
 *
 * The journal takes a block of entries in one change, and puts the join's labels behind them all.
 * So a place can lie within a block, and is only found again by taking that same block. */
#pragma once

#include "daemon/fleet/fleet.h"
#include "daemon/rollout/snapshots.h"

typedef struct {
    stream_id waiting_after; /* impressions up to this entry have their final labels, */
    uint64_t waiting_offset; /* and so have this many of the next one's */
    stream_id through;       /* all else is learned up to this entry, */
    stream_id block_end;     /* and of the block from there to this one, */
    uint64_t examples;       /* this many examples */
} stream_place;

/* A successor needs the entries after this one. */
static inline stream_id stream_place_needs_after(const stream_place *p) {
    return stream_id_less(p->through, p->waiting_after) ? p->through : p->waiting_after;
}

/* Makes a learner with a lease write its place into each snapshot, and has Redis keep the stream
 * from the newest snapshot's place on. */
snapshot_hooks stream_place_hooks(fleet *f);

/* `found` is false if the checkpoint has no place, or has one in another stream. */
bool stream_place_read(const served_model *s, const char *checkpoint, stream_place *place,
                       bool *found, error *err);
