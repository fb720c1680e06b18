/* Which of a journal's examples an export has. It ends at a time of receipt, so that what it leaves
 * out is just what the next export, or a catch-up, finds from that time on. */
#pragma once

#include "cli/journal/visit.h"
#include "daemon/learning/examples/walk.h"

typedef struct {
    const char *checkpoint; /* begin with what it has not learned; or NULL */
    bool has_since;         /* or with what was received from `since` on */
    uint64_t since, until;  /* `until` is UINT64_MAX where none is given */
} export_wish;

typedef struct {
    journal_position from;
    walk_bounds bounds;
    uint64_t until;
    uint64_t since; /* 0 unless it begins at a time */
} export_range;

/* The range ends before the first impression that may still be clicked, and before what the daemon
 * holds back as suspect. */
bool export_range_find(const visit *v, export_wish wish, export_range *range, error *err);
