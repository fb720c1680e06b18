/* The learner's thread that keeps its model in Redis, for replicas. Learning never waits for it. */
#pragma once

#include "daemon/fleet/fleet.h"

typedef struct publisher publisher;

/* Call it once a version serves and the fleet has a lease. Redis need not be up. */
publisher *publisher_start(fleet *f, error *err);

/* Once learning is held: tries to send the last steps, and frees the publisher. */
void publisher_stop(publisher *p);
