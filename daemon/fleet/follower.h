/* A replica's two threads: one follows the learner's updates, and one commits them. */
#pragma once

#include "daemon/fleet/fleet.h"

typedef struct follower follower;

/* If `name` is NULL, the replica takes the name in its folder, or else the only one in Redis. */
follower *follower_start(fleet *f, const char *name, error *err);

/* Returns once the model has a name and a version, as new as Redis lets it be, or at a stop
 * signal. Fails if `runtime.device` is cuda, and the card cannot have that version. */
bool follower_await_version(follower *own, error *err);

/* Commits and closes the version, which nothing may use any more, and frees the follower. */
void follower_stop(follower *own);
