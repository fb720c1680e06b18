/* The damaged files of a state folder, for the log, `status` and the metrics. Any thread may call
 * these. */
#pragma once

#include "base/files.h"

#include <pthread.h>
#include <stdatomic.h>

/* The journal, and two versions, each with its copy as loaded. */
enum { MOST_FINDINGS = 5 };

#define PREVIOUS_VERSION_ADVICE "a rollback cannot bring that version back, so delete it"

typedef struct {
    path_buffer path;
    error cause, problem; /* the problem is the cause with advice */
} damaged_file;

typedef struct {
    atomic_uint_fast64_t found, repairs, scrubs; /* since the start */
    pthread_mutex_t lock;                        /* guards the rest */
    damaged_file items[MOST_FINDINGS];
    size_t count;
} findings;

void findings_init(findings *all);
void findings_destroy(findings *all);

/* Counts and logs damage that is dealt with at once, and so is no lasting problem. */
void findings_count(findings *all, const error *cause, const char *advice);

/* Counts, logs and lists the file, unless it is listed. The cause names the file. */
void findings_add(findings *all, const char *path, const error *cause, const char *advice);

/* Changes what a listed file's problem advises. */
void findings_advise(findings *all, const char *path, const char *advice);

bool findings_have(findings *all, const char *path);
void findings_drop(findings *all, const char *path);

/* Drops the files that are not among these. */
void findings_keep(findings *all, const path_buffer *paths, size_t count);

/* Fills at most MOST_FINDINGS errors, and returns their number. */
size_t findings_describe(findings *all, error *problems);
