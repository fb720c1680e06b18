#pragma once

#include <stdbool.h>

struct MDB_env;

/* Whether a freshly opened file holds every page that it uses. LMDB maps the file, so a page beyond
 * its end would otherwise end the process with SIGBUS. One thread at a time. */
bool database_is_whole(struct MDB_env *environment);
