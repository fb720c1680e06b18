/* The model that a daemon serves under one name, from version to version: its state folder, its
 * journal, its keys in Redis, and the version that serves now. */
#pragma once

#include "daemon/serving/findings.h"
#include "daemon/serving/process.h"
#include "daemon/serving/version.h"

/* A model's keys in Redis. The name stands in braces, which keeps them in one slot of a cluster. */
typedef struct {
    const char *name;
    const char *stream, *queue, *rejected;             /* of feedback */
    const char *lease, *learners, *head, *generations; /* of a fleet */
} redis_keys;

bool redis_keys_of(const char *name, const feedback_settings *settings, arena *memory,
                   redis_keys *keys, error *err);

typedef struct {
    process *process;
    const char *name; /* as requests and Redis keys have it; NULL until it is known */
    const feedback_settings *feedback;
    state_folder state;
    pthread_mutex_t state_lock; /* once started: guards `state`, and is held across a swap */
    /* Held while a store that does not serve is open, since a file may be open only once. Take it
     * before `state_lock`. */
    pthread_mutex_t stores_lock;
    findings findings;
    journal *journal;       /* NULL on a replica */
    journal_writer *writer; /* NULL on a replica */
    placement placement;
    version_context context;
    atomic_uint_fast64_t degraded_ids;

    monitor current_lock;
    version *current; /* only the one thread that swaps versions may use it without acquiring */

    redis_keys keys;
    arena key_memory;
    atomic_uint_fast64_t stream_gaps;
    _Atomic double
        stream_drained_at; /* the journal has all that Redis held at this clock_seconds */
} served_model;

/* Borrows the process and the settings. */
void served_model_init(served_model *s, process *p, const feedback_settings *feedback);

/* Closes the state folder. Whoever opened the journal and the versions has closed them. */
void served_model_free(served_model *s);

/* Copies the name, and makes the Redis keys from it. */
bool served_model_set_name(served_model *s, const char *name, error *err);

/* Refuses a request that names another model. An empty name is any model's. */
bool served_model_check_name(const served_model *s, const char *name, error *err);

/* The version that serves now, which stays open until it is released. From any thread. NULL before
 * the first swap and after the last. */
version *serving_acquire(served_model *s);
void serving_release(served_model *s, version *v);

/* New users get `next` from now on. Returns the old version once its last user is done. */
version *serving_swap(served_model *s, version *next);

/* Whether the store of a version that is open is known to be damaged. */
bool serving_is_damaged(served_model *s, const version *v);

/* The name of the Redis consumer group that shows how far a journal has read the stream. */
typedef struct {
    char text[32];
} group_name;

group_name stream_group_of(journal *j);
