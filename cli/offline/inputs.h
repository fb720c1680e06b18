/* The model and the data that the operands of train, eval, predict and feed name. */
#pragma once

#include "cli/common/invocation.h"
#include "cli/offline/example_source.h"
#include "model/placement/placement.h"

/* A model in a scratch store: the checkpoint under the config, or with NULL an untrained one.
 * `earlier` is the device that a resumed run was on, and else DEVICE_AUTO. */
model *offline_model(const invocation *run, const char *checkpoint, placement_purpose purpose,
                     device_choice earlier, error *err);

/* The operands from `first` on, with --skip-bad-examples and --group. */
path_list data_operands(const invocation *run, size_t first);

/* The error for data whose examples, if it has any, all weigh 0. `purpose` is a verb. */
bool fail_without_examples(uint64_t examples_read, const char *purpose, error *err);
