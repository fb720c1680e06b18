/* A probe: a fetch in which a card's kernel finds the cached rows by itself. The host deals only
 * with the keys that the kernel missed.
 *
 *     row_probe_begin -> queue the kernel, and synchronise -> row_probe_end
 *
 * No row changes between the two calls, so no slot is reused under the kernel. Updates wait for
 * that long, but never for the disk or the network. */
#pragma once

#include "cache/row_cursor.h"
#include "kernels/card.h"

/* Device addresses that last as long as the tiers. The stride is a multiple of QUAD. */
typedef struct {
    const index_bucket *buckets;
    const float *slots;
    size_t slot_stride;
} card_cache;

card_cache row_probe_cache(const row_tiers *tiers);
const index_bucket *row_probe_buckets(const row_cursor *c);

/* Sets memory aside for the misses of up to `most_ids` ids, as far as that is cheap. */
bool row_probe_prepare(row_cursor *c, size_t most_ids, error *err);

/* Work that is queued on the cursor's stream from now on sees the cache as it is now. End the probe
 * even if this fails. */
bool row_probe_begin(row_cursor *c, index_shape *shape, error *err);

/* The kernel does not tell the cache what is popular. If the cache is full enough to care, pass it
 * a sample of the keys. */
enum { USES_PER_SAMPLE = 16 };
bool row_probe_wants_uses(const row_cursor *c);
void row_probe_note_uses(row_cursor *c, const row_key *keys, size_t count);

typedef struct {
    size_t hits;         /* for the statistics */
    const row_key *keys; /* distinct: those that the kernel missed */
    uint32_t count;
    bool *found;         /* [count] */
    uint32_t *rows;      /* [count]: where each key's row is in `values`; or NO_ROW */
    const float *values; /* device, and set by row_probe_end: whole rows, end to end */
} probe_misses;

/* The stream must have been synchronised. Reads the missed keys as of the probe, and leaves them
 * for row_cursor_degraded and row_cursor_offer as a fetch does. */
bool row_probe_end(row_cursor *c, probe_misses *misses, error *err);

/* Ends a probe whose kernel found slots but read no rows. A fetch can take those as `probed`. */
void row_probe_end_before_fetch(row_cursor *c);
