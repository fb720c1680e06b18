/* LMDB follows what its pages say. A damaged page can make it write outside its memory, or over a
 * page that is in use. So this checks the pages before LMDB relies on them. */
#pragma once

#include "base/lmdb/database.h"

/* Call it before opening the file, since LMDB maps it by the sizes that its headers give. A
 * file that cannot be read passes, for the opening to report. */
bool structure_check_headers(const char *path, error *err);

/* `t` is a writing transaction that has done nothing yet. Keys and values are not checked. Of a
 * very large table it reads only the branches, and the first and last leaves of each. */
bool structure_check(transaction *t, error *err);
