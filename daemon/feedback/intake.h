#pragma once

#include "daemon/feedback/event.h"
#include "daemon/service.h"

/* Checks an event against the serving model, on the calling thread's lane, and fills in its
 * record, which borrows from it. Whatever passes here, that model's learner can learn. */
bool intake_validate(service *s, unsigned lane_number, const feedback_event *event,
                     journal_record *record, error *err);
