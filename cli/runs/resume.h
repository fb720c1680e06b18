/* How a run begins: afresh, or with --resume from the checkpoint in --out, if that is the same run.
 */
#pragma once

#include "cli/runs/run_folder.h"

/* Looks at --out. `from` is --from's manifest, or all zeros. If there is a run to go on with, the
 * folder holds it afterwards and `state` is its state. Refuses other settings, and a new run over
 * an unfinished one. Free both even if this fails. */
bool run_begin(const invocation *run, const manifest *from, run_folder *folder, run_state *state,
               error *err);

/* The error for a run that cannot go on because `what` is not as it was. */
bool run_differs(const run_folder *folder, const char *what, error *err);
