/* Bases: the earlier states of the serving version, from which the journal leads to its present
 * one. They are the snapshots and the last save since it was swapped in, and what it began as. */
#pragma once

#include "daemon/rollout/history.h"
#include "daemon/serving/served_model.h"

typedef enum {
    BASE_SAVED,      /* a snapshot or a save. The other kinds are what the version began as. */
    BASE_COPY,       /* the copy as loaded */
    BASE_CHECKPOINT, /* the one that was loaded */
    BASE_UNTRAINED,
} base_kind;

typedef struct {
    base_kind kind;
    path_buffer path; /* for BASE_UNTRAINED, only words for messages */
    digest_text digest;
    course course;
} base;

typedef struct {
    ARRAY(base) bases; /* the newest first */
    mark_list marks;
    const mark *load; /* of the version's swap, or NULL if the journal no longer has it */
} base_list;

/* `snapshots` is the config's folder for them, or NULL. Free the list even if this fails. */
bool bases_list(served_model *s, const state_record *record, const char *snapshots, base_list *list,
                error *err);
void bases_free(base_list *list);

/* The bounds under which a learner meets the journal as the serving version met it. */
walk_bounds base_bounds(const base_list *list, const base *b);

/* Verifies the base, and makes a new store of it. `open_copy` is the store of the copy as loaded if
 * that is open, or else NULL. */
row_store *base_restore(const base_list *list, const base *b, row_store *open_copy,
                        const char *path, error *err);
