/* Marks: what an operator did, and where the learner stood then. A record could only go at the
 * journal's end, behind the backlog; a mark acts at once, and a replay meets it at the same place.
 * Each closes the partial batch, and doing one twice is doing it once. */
#pragma once

#include "base/memory.h"
#include "daemon/journal/journal.h"

/* These values are stored. */
typedef enum {
    MARK_SKIP = 1,          /* from here on, leave out what was received before `record` */
    MARK_FORGET = 2,        /* before format 5: the id `value` of the feature `name` */
    MARK_FORGET_AGAIN = 3,  /* the same, for a new version that came after the request */
    MARK_VERSION = 4,       /* took over here; `name` is its checkpoint's digest, `value` its
                               settings, and the rest tells how it had caught up */
    MARK_FORGET_LISTED = 5, /* the request of its number in forgotten.h; and from here on, leave out
                               what has one of those ids and was received before `record` */
} mark_kind;

typedef struct {
    mark_kind kind;
    journal_position at;      /* of which `examples` alone tells when the mark is due */
    const char *name, *value; /* may be NULL when adding */
    uint64_t record;
    journal_position from;
    bool keeps_settings;
    uint64_t number; /* set by reading */
} mark;

/* In the order in which they are due. All zeros is an empty list. */
typedef struct {
    ARRAY(mark) marks;
    arena texts;
} mark_list;

/* All or none, durably. No learner may be moving, or past any but a skip. */
bool marks_add(journal *j, const mark *marks, size_t count, error *err);

/* The same for the marks of a swap to the version `serial`, which can still fail. Settling keeps
 * them if that version or a later one serves, and removes them if not. */
bool marks_propose(journal *j, const mark *marks, size_t count, uint64_t serial, error *err);
bool marks_settle(journal *j, uint64_t serving_serial, error *err);

/* Replaces the list's content with the marks of the records that the journal holds. */
bool marks_read(journal *j, mark_list *list, error *err);
void marks_free(mark_list *list);
