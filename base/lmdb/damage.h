/* LMDB's files have no checksums, and it follows what their pages say. So a damaged one can end in
 * a fault or a failed assertion, which would otherwise not name it. */
#pragma once

#include <stdbool.h>

/* From now on, a fault within a mapped .mdb file ends the program as damage_report does. */
void damage_watch(void);

/* Names the file, and ends the program with status 1. It is safe in a signal's handler. */
_Noreturn void damage_report(const char *path);

#define DAMAGE_ADVICE "to go on from a snapshot, serve a new folder with --from SNAPSHOT"

struct MDB_env;

/* Whether a freshly opened file holds every page that it uses. LMDB maps the file, so a page beyond
 * its end would otherwise end the process with SIGBUS. One thread at a time. */
bool database_is_whole(struct MDB_env *environment);
