/* The scrub: a thread that reads all that the daemon stores, slowly and again and again, so that
 * damage is found before the data is needed. It also lists the damage that other threads meet. */
#pragma once

#include "daemon/serving/served_model.h"

typedef struct scrub scrub;

/* Called on the scrub's thread while the serving store is listed as damaged. After a failure it is
 * called again, less and less often. */
typedef struct {
    void (*run)(void *context);
    void *context;
} repair_hook;

/* A round begins at the start, and then every `period` milliseconds; with 0 there
 * are none. A replica has no hook, since its follower does the repairing. */
scrub *scrub_create(served_model *s, uint64_t period, repair_hook repair, error *err);

/* Once a version serves. */
bool scrub_start(scrub *own, error *err);

/* Waits for a repair in progress. This and scrub_destroy take NULL. */
void scrub_stop(scrub *own);
void scrub_destroy(scrub *own);

/* Present while a file cannot be read for another reason than damage. */
problem *scrub_problem(scrub *own);
