/* A snapshot's place in the feedback stream: its place in its learner's journal, in terms that
 * mean the same to a learner with another journal.
 *
 * The journal takes a block of entries in one change, and puts the join's labels behind them all.
 * So a place can lie within a block, and is only found again by taking that same block. */
#pragma once

#include "daemon/api/service.h"

typedef struct {
    stream_id waiting_after; /* impressions up to this entry have their final labels, */
    uint64_t waiting_row;    /* and so have this many of the next one's */
    stream_id through;       /* all else is learned up to this entry, */
    stream_id block_end;     /* and of the block from there to this one, */
    uint64_t rows;           /* this many examples */
} stream_place;

/* A successor needs the entries after this one. */
static inline stream_id stream_place_needs_after(const stream_place *p) {
    return stream_id_less(p->through, p->waiting_after) ? p->through : p->waiting_after;
}

/* Finds the place of a snapshot that this learner has just saved, and writes it there. */
bool stream_place_save(service *s, const char *snapshot, stream_place *place, error *err);

/* A checkpoint without one, or with one in another stream, is no error. */
bool stream_place_read(const service *s, const char *checkpoint, stream_place *place, bool *found,
                       error *err);
