/* Which of a watched folder's checkpoints to load, and what to make of the outcome. A new one goes
 *
 *   partial or changing ──> whole and settled ──> loaded, or passed over for a newer one
 *        │ unchanged for `patience`    │ a load fails
 *        └──────> refused <────────────┴──> retried, if the fault is the machine's
 *
 * and back to the start whenever its files change. One thread at a time. */
#pragma once

#include "daemon/rollout/watch_memory.h"

typedef struct {
    watched_folder folder;
    watch_memory memory;
    double patience;   /* seconds for which a copy may stand still */
    uint64_t refusals; /* made by this process */
} watch;

/* Scans the folder, and notes which checkpoints are new. At the first look, a checkpoint that is
 * already whole is not new. */
bool watch_look(watch *w, error *err);

/* The newest candidate that is ready to be loaded, or NULL. Candidates last until the next look. */
candidate *watch_choose(const watch *w);

/* The newest candidate that is new and has this digest, or NULL. */
candidate *watch_find(const watch *w, digest_text wanted);

/* Whether a candidate will be ready as soon as another look finds it unchanged. */
bool watch_is_settling(const watch *w);

bool watch_note_loaded(watch *w, const candidate *loaded, error *err);
void watch_note_failed(watch *w, const candidate *tried, const error *failure);

/* Refuses the candidates whose faults have lasted. Fails if a fault is the machine's, not a
 * checkpoint's. */
bool watch_judge_faults(watch *w, error *err);

/* Describes the newest refusal that is a problem, if there is one. */
bool watch_describe_refusal(const watch *w, error *out);
