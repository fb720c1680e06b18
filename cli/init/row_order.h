/* Whether the rows need shuffling. */
#pragma once

#include "cli/init/guess.h"

/* By the rule under which training refuses them. */
bool is_sorted_by_label(const guess *g);

/* Whether they come one value of a feature after another, as partitions by country do. */
bool is_sorted_by_folders(const guess *g);
