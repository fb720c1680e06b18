/* The lease that makes a daemon the one learner of its fleet. A thread renews it. A lease that has
 * lapsed is taken again, unless another learner has had it meanwhile: then it is lost for good.
 * Redis's scripts check the token before they write, so the checks here only spare Redis the
 * attempt. */
#pragma once

#include "daemon/fleet/fleet.h"

typedef struct lease lease;

/* ERROR_PRECONDITION if another learner has the lease. A Redis that is down is no error. */
lease *lease_start(fleet *f, error *err);

/* Hands the lease back, and frees it. */
void lease_stop(lease *l);

/* Any thread may call this and the functions below. */
const char *lease_token(const lease *l);

/* Fails, with the reason, unless the lease is held now. */
bool lease_check(lease *l, error *err);

/* True, with the reason, once the lease is lost for good. False for a NULL lease. */
bool lease_is_lost(lease *l, error *reason);

/* "held", "lapsed" or "lost". */
const char *lease_state(lease *l);

/* Has Redis keep the feedback after this entry, for a successor. All zeros keeps what Redis already
 * keeps. Until the first call nothing is kept. */
void lease_keep_from(lease *l, stream_id after);

/* The entry that lease_keep_from was last given, or empty text before its first call. */
stream_id_text lease_kept_from(lease *l);
