/* The join: gives impressions their labels. It works within the journal's own changes, so an event
 * and all that follows from it are durable together, and it writes joined labels as records, so the
 * learner and a replay need not know of it. Its caller tells it the time. One thread uses it. */
#pragma once

#include "daemon/journal/change.h"
#include "daemon/journal/feedback_settings.h"

typedef struct join join;

/* Stored as it is. Each impression and each click that came counts in exactly one place. */
typedef struct {
    uint64_t impressions_waiting, impressions_labelled, impressions_repeated;
    uint64_t clicks_joined, clicks_waiting, clicks_repeated, clicks_late, clicks_orphaned;
    uint64_t clicks_early;          /* of the joined, those that came before their impression */
    uint64_t impressions_cut_short; /* of the labelled, those that were closed to make room */
} join_counts;
static_assert(sizeof(join_counts) == 80, "it is stored");

/* Goes on from what the journal holds. Borrows the settings. */
join *join_open(journal *source, const feedback_settings *settings, error *err);
void join_close(join *j);

/* The numbers of the join entries that a view of the journal holds: from `first` up to `end`. */
bool join_find_stored(journal *source, transaction *t, uint64_t *first, uint64_t *end, error *err);

/* Any thread may call this. The journal's summary is never older than the counts. */
join_counts join_report(join *j);

/* The join's clock, in milliseconds, as it was last stored. */
uint64_t join_stored_clock(const join *j);

typedef struct {
    uint64_t now;       /* never less than before */
    uint64_t watermark; /* all that was sent before this time has come */
    bool make_room;     /* close the oldest quarter of the windows, however young */
} join_times;

/* Takes the batches' ids, and closes the windows that are due. Call it once in each change, after
 * adding the batches. */
bool join_advance(join *j, journal_change *c, const journal_batch *batches, join_times times,
                  error *err);

/* Call after every change. It undoes a change that was not committed. */
void join_conclude(join *j, bool committed);
