/* The learner's thread that keeps its model in Redis, for replicas. Learning never waits for it. */
#pragma once

#include "daemon/api/service.h"

typedef struct publisher publisher;

/* Once the service has a version and a lease. Redis need not be up. */
publisher *publisher_start(service *s, error *err);

/* Once learning is held: tries to send the last steps, and frees the publisher. */
void publisher_stop(publisher *p);
