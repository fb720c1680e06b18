/* A lasting fault that a part of the daemon keeps retrying. It is logged when it starts, changes
 * and ends, never at each try, and `status` shows it meanwhile. Any thread may call these. */
#pragma once

#include "base/error.h"

#include <pthread.h>

typedef struct {
    const char *subject; /* what does not work: "committing" */
    pthread_mutex_t lock;
    bool present;
    error cause;
} problem;

void problem_init(problem *p, const char *subject);
void problem_destroy(problem *p);

/* Takes the outcome of each try: NULL for success. */
void problem_note(problem *p, const error *failure);

/* If there is a problem, describes it in `out`. */
bool problem_describe(problem *p, error *out);
