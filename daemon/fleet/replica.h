/* What a replica holds of one generation: a version, and the file that names it. The folder is only
 * a cache, so what cannot be used is dropped. On the follower's thread, unless it says otherwise.
 */
#pragma once

#include "daemon/fleet/fleet.h"
#include "daemon/fleet/redis_rows.h"
#include "model/store/mirror.h"

/* Owned by its version. */
typedef struct replica {
    json_t *document; /* the generation's description, with the members "name" and "file" */
    generation_description description;
    redis_rows rows;
    mirror *mirror;
} replica;

/* The folder's replica.json, which the caller releases; or NULL. */
json_t *replica_read_file(fleet *f);

/* Logs why the replica starts without what its folder holds, and counts it if it is damage. */
void replica_note_unusable(fleet *f, const error *cause);

/* Opens the version that replica.json names, if its store is whole. */
version *replica_resume(fleet *f, json_t *document, error *err);

typedef struct {
    uint64_t number;
    span bytes;
    double warming_seconds; /* the most that is spent on fetching the serving version's hot rows */
} first_update;

/* Makes a new version from a description's text and an update. It is durable, and its cache is
 * warmed with the serving version's hot rows. */
version *replica_join(fleet *f, span description, first_update first, error *err);

bool replica_apply(fleet *f, version *v, uint64_t number, span update, error *err);

/* Closes a replica's version, in place of version_close. Takes NULL. */
void replica_close(version *v);

/* Removes the stores of all versions but the serving one. */
void replica_sweep(fleet *f);
