/* The lease that makes a daemon the one learner of its fleet. A thread renews it. One that has
 * lapsed is taken again, unless another learner has had it meanwhile: then it is lost for good.
 * Scripts check the token before they write, so the checks here only spare Redis the attempt. */
#pragma once

#include "daemon/fleet/fleet.h"

typedef struct lease lease;

/* ERROR_PRECONDITION if another learner has it. A Redis that is down is no error. */
lease *lease_start(fleet *f, error *err);

/* Hands it back, and frees it. */
void lease_stop(lease *l);

/* The rest are for any thread. */
const char *lease_token(const lease *l);

/* Whether it is held now. */
bool lease_check(lease *l, error *err);

/* True, with the reason, once it is lost for good. Takes NULL, for a daemon without one. */
bool lease_is_lost(lease *l, error *reason);

/* "held", "lapsed" or "lost". */
const char *lease_state(lease *l);

/* Has Redis keep the feedback after this entry, for a successor. All zeros leaves its mark where it
 * is. Until the first call nothing is kept. */
void lease_keep_from(lease *l, stream_id after);

/* Empty if nothing is to be kept. */
stream_id_text lease_kept_from(lease *l);
