/* What the watcher has dealt with: watched.json in the state folder. A checkpoint that was seen
 * goes by its digest, so that it is not new under another name. One that was refused goes by its
 * files' fingerprint, so that any repair gives it another try. */
#pragma once

#include "daemon/rollout/watch_scan.h"

typedef struct {
    char name[NAME_MAX + 1];
    digest_text digest;
} seen_checkpoint;

typedef struct {
    uint64_t fingerprint;
    bool is_problem; /* until a newer checkpoint is loaded */
    error reason;
} refusal;

typedef struct {
    path_buffer file, folder;
    bool has_begun; /* the folder has had its first look */
    bool is_unsaved;
    digest_text last_loaded;
    ARRAY(seen_checkpoint) seen; /* the oldest first */
    ARRAY(refusal) refusals;
} watch_memory;

/* Starts afresh without a file, or with one about another folder. Free it even if this fails. */
bool watch_memory_read(watch_memory *m, const char *state, const char *folder, error *err);
void watch_memory_free(watch_memory *m);

/* Does nothing unless `is_unsaved`. */
bool watch_memory_save(watch_memory *m, error *err);

/* Whether the candidate's digest is unknown under other names, or it is a link that now points
 * elsewhere. */
bool watch_memory_is_new(const watch_memory *m, const candidate *c);
bool watch_memory_note_seen(watch_memory *m, const candidate *c, error *err);

/* The refusal of the candidate's files, or NULL. */
refusal *watch_memory_refusal(const watch_memory *m, const candidate *c);
bool watch_memory_note_refusal(watch_memory *m, const candidate *c, error *err);

/* Forgets refusals that no longer apply, and the oldest of the checkpoints that are gone. */
void watch_memory_tidy(watch_memory *m, const candidate_list *found);
