/* Repairing the serving version's store. A new store is made from a base (bases.h), and learns the
 * journal up to where the damaged one stands. It then serves as a new version with the same
 * weights, and the previous version stays the previous one. */
#pragma once

#include "daemon/rollout/control.h"

/* The scrub's repair_hook, whose context is the control. The outcome goes to the findings. */
void repair_while_serving(void *context);

/* At a start, while no version is open. `may_read` says that the damaged store may be asked where
 * it stood. If that stays unknown, `*is_behind` is set: the new store then stands at the last place
 * that is known to have been reached, and the rest is backlog. */
bool repair_at_start(served_model *s, const char *snapshots, bool may_read, bool *is_behind,
                     error *err);
