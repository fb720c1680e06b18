/* Marks: what an operator did, and where the learner stood then. A record could only go at the
 * journal's end, behind the backlog; a mark acts at once, and a replay meets it at the same place.
 * Each mark closes the partial batch. Obeying one twice has the effect of obeying it once. */
#pragma once

#include "base/memory.h"
#include "daemon/journal/journal.h"

/* These values are stored. */
typedef enum {
    MARK_SKIP = 1,          /* from here on, leave out what was received before `record` */
    MARK_FORGET = 2,        /* before format 5: the id `value` of the feature `name` */
    MARK_FORGET_AGAIN = 3,  /* a MARK_FORGET, repeated for a version that came after it */
    MARK_VERSION = 4,       /* a swap. `name` is the checkpoint's digest, `value` its settings,
                               and the rest tells how the version had caught up */
    MARK_FORGET_LISTED = 5, /* the request of its number in forgotten.h; and from here on, leave out
                               what has one of those ids and was received before `record` */
} mark_kind;

typedef struct {
    mark_kind kind;
    journal_position at;      /* `at.examples` alone tells when the mark is due */
    const char *name, *value; /* may be NULL when adding */
    uint64_t record;
    journal_position from; /* of an operator's skip: where the learner stood when it came */
    bool keeps_settings;
    uint64_t number; /* set by reading */
} mark;

/* Marks in the order in which they are due. All zeros is an empty list. */
typedef struct {
    ARRAY(mark) marks;
    arena texts;
} mark_list;

/* Adds all marks or none, durably. No learner may be taking a step, or be past any but a skip. */
bool marks_add(journal *j, const mark *marks, size_t count, error *err);

/* As marks_add, for a swap to the version `serial`, which can still fail. Settling keeps the
 * marks if that version or a later one serves, and removes them if not. */
bool marks_propose(journal *j, const mark *marks, size_t count, uint64_t serial, error *err);
bool marks_settle(journal *j, uint64_t serving_serial, error *err);

/* Replaces the list's content with the marks of the records that the journal holds. */
bool marks_read(journal *j, mark_list *list, error *err);
void marks_free(mark_list *list);

/* A skip may begin in the learner's past, which the learner has learned all the same. This makes
 * the skips from the number `first` on due where the learner met them. */
void marks_relive(mark_list *list, uint64_t first);
