/* Joining the MPI job that started this process, and ending it. */
#pragma once

#include "base/team.h"
#include "cli/common/arguments.h"

/* Leaves `*joined` NULL unless a launcher has started several ranks. */
bool ranks_join(const arguments *args, const team **joined, error *err);

/* These two take NULL. The second reports the failure, and takes the other ranks with it. */
void ranks_leave(const team *t);
void ranks_fail(const team *t, error *failure, const char *usage, int status);
