/* One thread's way to a model's rows. Any number may fetch at once; one of them may update. */
#pragma once

#include "cache/row_tiers.h"
#include "kernels/buffers.h"

typedef struct row_cursor row_cursor;

/* Runs while no update can come between it and the rows. The model pins or swaps its dense weights
 * here, which is what keeps them and the rows on the same step. */
typedef struct {
    void (*run)(void *context);
    void *context;
} locked_action;

/* Borrows tiers and stream. The cursor's device work is ordered as if it were all queued on `s`. */
row_cursor *row_cursor_create(row_tiers *tiers, stream *s, error *err);

/* Synchronise the stream first. */
void row_cursor_destroy(row_cursor *c);

typedef struct {
    const row_key *keys; /* distinct */
    uint32_t count;
    transfer *input; /* with transfer_room(count) to spare; the fetch uploads all of it */
    float *out;      /* device, [count, width]: the start of each row; zeros for an id with none */
    uint32_t width;
    bool *found;      /* [count] */
    row_facts *facts; /* [count], or NULL */
    locked_action action;
    bool patient;           /* no request waits, so the remote may take longer */
    const uint32_t *probed; /* [count], or NULL: the slots that the cursor's last probe gave */
} row_fetch;

/* Reads all keys as of one update. Changes nothing but the cache's sense of what is popular. */
bool row_cursor_fetch(row_cursor *c, const row_fetch *fetch, error *err);

/* Which keys of the last fetch the remote did not answer for; NULL for none. They count as having
 * no row, and are never cached. */
const bool *row_cursor_degraded(const row_cursor *c);

/* Offers the last fetch's misses to the cache, once the stream has been synchronised. A row that
 * has changed since is dropped. Unless `insist`, a full cache is offered only some, and under
 * contention the whole offer may be dropped. */
void row_cursor_offer(row_cursor *c, bool insist);

typedef struct {
    const row_key *keys; /* distinct */
    uint32_t count;
    const row_facts *facts;
    mirrored rows; /* whole rows; on a card, the host side may be NULL */
    locked_action action;
    const bool *left_out;   /* [count], or NULL: keys that have no row, and are to get none */
    const row_key *removed; /* other keys, which lose their rows */
    uint32_t removed_count;
    /* The keys are those of the cursor's last call, a fetch with facts, with no removal since. */
    bool as_fetched;
} row_update;

/* Changes all the rows at once, or none; but if the card fails, so does all later work on the rows.
 * The stream must have just been synchronised. */
bool row_cursor_update(row_cursor *c, const row_update *update, error *err);
