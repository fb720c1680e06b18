/* LMDB's files have no checksums, and it follows what their pages say. So a damaged one can end in
 * a fault or a failed assertion, which would otherwise not name it. */
#pragma once

#include "base/error.h"

/* From now on, a fault within a mapped .mdb file ends the program as damage_report does. */
void damage_watch(void);

/* Names the file, and ends the program with status 1. It is safe in a signal's handler. */
_Noreturn void damage_report(const char *path);

/* For a daemon: from now on, damage_report also leaves a note, which is an empty file whose name is
 * the damaged one's with this suffix. So the next start need not read that file and end again. */
void damage_leave_notes(void);
#define DAMAGE_NOTE_SUFFIX "-damaged"

/* Fails with CODE_DAMAGED if the file has such a note. */
bool damage_check_note(const char *path, error *err);

#define DAMAGE_ADVICE "to go on from a snapshot, serve a new folder with --from SNAPSHOT"

struct MDB_env;

/* Whether a freshly opened file holds every page that it uses. LMDB maps the file, so a page beyond
 * its end would otherwise end the process with SIGBUS. One thread at a time. */
bool database_is_whole(struct MDB_env *environment);
