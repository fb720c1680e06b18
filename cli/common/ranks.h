/* Joining the MPI job that started this process, and ending it. */
#pragma once

#include "base/team.h"
#include "cli/common/arguments.h"

/* Leaves `*joined` NULL unless a launcher has started several ranks. */
bool ranks_join(const arguments *args, const team **joined, error *err);

/* `t` may be NULL in both. ranks_fail logs the failure, and ends the other ranks too. */
void ranks_leave(const team *t);
void ranks_fail(const team *t, error *failure, const char *usage, int status);
