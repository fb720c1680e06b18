/* A replica's two threads: one follows the learner's updates, and one commits them. */
#pragma once

#include "daemon/fleet/fleet.h"

typedef struct follower follower;

/* The model's name may be NULL, for that of the folder or else the only one in Redis. */
follower *follower_start(fleet *f, const char *name, error *err);

/* Returns once the model has a name and a version, as new as Redis lets it be; or false, at a
 * stop signal. */
bool follower_await_version(follower *own);

/* Once nothing uses the version any more. Commits it, closes it, and frees the follower. */
void follower_stop(follower *own);
