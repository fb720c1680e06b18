/* One look at a watched folder: the checkpoints in it, and whether each is all there. No tensor is
 * read. */
#pragma once

#include "base/files.h"
#include "base/memory.h"
#include "model/checkpoint/digest.h"

typedef enum {
    CANDIDATE_PARTIAL, /* a file is missing, short or unreadable */
    CANDIDATE_WHOLE,   /* by its files' sizes */
    CANDIDATE_IGNORED, /* the daemon's own, or of a run that has not finished */
} candidate_form;

/* What is known of a folder's files. It is carried from look to look while they stay the same. */
typedef struct {
    uint64_t fingerprint; /* of their names, sizes and times, and the manifest's bytes */
    double unchanged_since;
    bool is_settled; /* an earlier look found the same */
    candidate_form form;
    digest_text digest;  /* empty without a readable manifest */
    uint64_t written_at; /* the manifest's time, or else the folder's, in nanoseconds */
    bool has_fault;      /* it is partial, or the watcher failed to load it */
    error fault;
    double retry_at, retry_seconds; /* the watcher's */
} candidate_files;

typedef struct {
    char name[NAME_MAX + 1]; /* empty if the watched path is itself the checkpoint */
    bool is_link;
    bool is_new; /* the watcher's */
    candidate_files files;
} candidate;

typedef ARRAY(candidate) candidate_list;

typedef struct {
    path_buffer path;
    uint64_t journal;     /* the id of the daemon's journal */
    candidate_list found; /* the newest first; the caller frees the items */
} watched_folder;

bool watched_folder_init(watched_folder *f, const char *path, uint64_t journal, error *err);

/* Replaces `found`, or fails and leaves it. A folder that is missing is ERROR_NOT_FOUND. */
bool watched_folder_scan(watched_folder *f, error *err);

path_buffer candidate_path(const watched_folder *f, const candidate *c);

/* Whether the candidate's files now differ from what the scan found. */
bool candidate_has_changed(const watched_folder *f, const candidate *c);
