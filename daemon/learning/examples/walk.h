/* A walk through the journal, as a learner meets it: examples with their labels, and what stands
 * between them. Learning, looking ahead, the gate, replays and exports all take this one way, and
 * it decodes no event. One thread at a time. */
#pragma once

#include "daemon/journal/joined_label.h"
#include "daemon/journal/marks.h"

/* A source is the record in which an example's features were received. */
typedef struct {
    uint64_t end_record, end_examples; /* the walk ends at whichever comes first */
    uint64_t oldest_source;
    uint64_t gap_from, gap_to; /* sources from one up to the other are left out, too */
    uint64_t settings_from;    /* before this record, a change of settings only closes a batch */
    bool passes_trimmed;       /* go on past records that are trimmed meanwhile */
    uint64_t relives_from;     /* unless 0, as for marks_relive; set it before the first look */
} walk_bounds;

#define WHOLE_JOURNAL ((walk_bounds){.end_record = NO_RECORD, .end_examples = UINT64_MAX})

typedef enum {
    PASSAGE_END,
    PASSAGE_NOTHING,  /* impressions, clicks or an interim label: nothing to learn yet */
    PASSAGE_EXAMPLES, /* examples of one event, one after another */
    PASSAGE_LEFT_OUT, /* examples that an operator or the bounds have skipped */
    PASSAGE_DAMAGED,  /* examples whose labels or features were in a damaged record */
    PASSAGE_FLUSH,
    PASSAGE_SETTINGS,
    PASSAGE_MARK,
} passage_kind;

/* A stretch of the walk. What it points to is valid until the walk moves. */
typedef struct {
    passage_kind kind;
    joined_label first;  /* `clicked` is set only if `joined`, and then `rows` is 1 */
    example_place event; /* the place of the first example of the event that brought them */
    bool joined;
    uint32_t rows;
    uint64_t time; /* when the journal had its label */
    span settings;
    const mark *mark;
} passage;

#define NO_EVENT UINT64_MAX

static inline uint32_t passage_offset_in_event(const passage *p) {
    return (uint32_t)(p->first.place - p->event);
}

typedef struct {
    journal *journal;
    walk_bounds bounds; /* may be changed at any time */
    journal_position at;
    uint64_t bytes_passed; /* of the records that it has left behind */

    uint64_t end, end_mark; /* of the journal, when it last looked */
    mark_list marks;
    size_t next_mark;
    uint64_t skip_before;
    transaction reading;
    journal_record record; /* the one at `at`, if the numbers agree */
    ARRAY(char) payload;
    uint64_t source; /* of the last joined label */
    bool source_is_damaged;
} walk;

/* Borrows the journal. The walk meets nothing before its first walk_look. */
walk walk_from(journal *j, journal_position at, walk_bounds bounds);
void walk_free(walk *w);

/* Takes in what the journal has gained. New marks may lie behind the walk: seek to meet them. */
bool walk_look(walk *w, bool *new_marks, error *err);

/* Moves the walk. Marks that are due exactly at `at` are met again. */
void walk_seek(walk *w, journal_position at);

/* Whether the walk would meet anything after a walk_look. */
bool walk_has_more(const walk *w);

bool walk_peek(walk *w, passage *p, error *err);

/* Moves past what was peeked; of examples, past the first `count`. */
void walk_pass(walk *w, const passage *p, uint32_t count);
