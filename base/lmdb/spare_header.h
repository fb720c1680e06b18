/* An LMDB file has two headers. The spare one leads to the commit before the newest. LMDB trusts
 * the numbers in the headers to tell which is which, so one wrong bit there undoes the last commit.
 * Only what the two commits hold can show that. */
#pragma once

#include "base/lmdb/layout.h"

/* Copies a value of the spare header's commit, from a table that fits in one page. False unless it
 * has a value of exactly that size. Call it while the file's transaction is open. */
bool spare_header_get(raw_file f, const char *table, span key, void *value, size_t size);

/* Fails if the spare header leads to the later commit, as the lists of free pages tell. `t` is a
 * writing transaction that has done nothing yet. */
bool spare_header_check(transaction *t, error *err);

/* Call this after a commit that failed at its header. LMDB then takes back only the commit's
 * number, and the rest of the header would look like a commit that damage has undone. */
void spare_header_disown(raw_file f);
