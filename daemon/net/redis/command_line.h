/* Redis's password on the command line, which every user of the machine can read. */
#pragma once

#include "base/arena.h"

/* Call it first, with main's own argv. A URL after --redis that may hold a password moves to the
 * arena, and is wiped from what ps shows. One anywhere else is an ERROR_USAGE, since whatever took
 * it for a file or an address would repeat it in a message. */
bool redis_hide_command_line(char **argv, arena *memory, error *err);
