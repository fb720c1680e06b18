/* How a new learner goes on from a snapshot and the feedback stream. The snapshot carries its place
 * in the stream. The new learner copies the entries whose join windows were still open there into
 * its journal, and starts behind them: so their impressions get labels, and nothing else of them is
 * learned again. */
#pragma once

#include "daemon/serving/served_model.h"

/* Needs a new journal, and a version whose learning is held. `start` gets the place to learn from.
 * That is the journal's end if the checkpoint has no place in this stream. */
bool takeover_read_stream(served_model *s, const char *checkpoint, journal_position *start,
                          error *err);
