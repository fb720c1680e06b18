/* Where in a journal a checkpoint goes on: for a load that catches up, and for a replay. */
#pragma once

#include "daemon/learning/examples/walk.h"
#include "model/checkpoint/manifest.h"

/* How a model goes through a journal's past. */
typedef struct {
    journal_position from;
    uint64_t oldest_source; /* as in walk_bounds */
    bool keeps_settings;    /* it passes over the changes of settings that the journal holds */
} course;

/* Whether the checkpoint is a save, a snapshot or a replay of this journal's daemon, and so knows
 * its place. */
bool history_is_own(journal *j, const manifest *m);

/* The time at which a checkpoint's data ends, if its folder has a file `since` that says so. */
bool history_read_since(const char *checkpoint, bool *found, uint64_t *time, error *err);

/* The mark of the checkpoint's last load in this daemon, or NULL. */
const mark *history_find_load(const mark_list *marks, const manifest *m);

static inline course course_of_load(const mark *load) {
    return (course){load->from, load->record, load->keeps_settings};
}

/* The course through all that was received from a time on. */
bool history_course_since(journal *j, uint64_t time, course *c, error *err);

/* For `--catch-up`: the checkpoint's own course, unless it was trained elsewhere and names its
 * cut-off in a file. */
bool history_course_to_catch_up(journal *j, const char *path, const manifest *m, course *c,
                                error *err);

/* The oldest record that the course needs. ERROR_PRECONDITION if the journal no longer holds it. */
bool course_first_needed(journal *j, course c, uint64_t *record, error *err);
