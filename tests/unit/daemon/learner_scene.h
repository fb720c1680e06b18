/* A learner, driven through a real journal. Labelled example n has the user n, so a step shows
 * which examples it took. Record n is from n seconds after 1970. */
#pragma once

#include "daemon/journal/event.h"
#include "daemon/learning/learner.h"
#include "tests/unit/daemon/stored_labels.h"
#include "tests/unit/model/fixture.h"
#include "tests/unit/scratch.h"

enum { MOST_ROWS = 32 };

typedef struct {
    journal *journal;
    path_buffer model_path;
    model *model;
    learner *learner;
    char steps[256]; /* since the learner started: "FIRST-LAST " for each */
    float labels[MOST_ROWS], weights[MOST_ROWS]; /* of the last step */
    bool vetoes;
    journal_position after; /* the last step that was tried */
} scene;

/* With a new SMALL_MODEL, placed before the journal's first record. */
void scene_open(scene *s, void **state);
void scene_close(scene *s);

/* Forgets all that was not committed, and goes on with the smallest cache. */
void crash(scene *s);

/* Forgets all that was learned. */
void start_over(scene *s);

void add_record(scene *s, record_kind kind, uint32_t count, span payload);
void add_examples_of(scene *s, const char *feature, uint32_t count);
void add_examples(scene *s, uint32_t count);
void add_flush(scene *s);
void add_batch_size(scene *s, char digit);

/* Returns the first one's place. `kept` is the sender's share of negatives. */
example_place add_impressions(scene *s, uint64_t first_user, uint32_t count, double kept);
void add_joined_labels(scene *s, example_place first, uint32_t count, label_stage stage,
                       bool clicked);

/* Due after so many examples. */
void add_mark(scene *s, uint64_t examples, mark m);

void catch_up(scene *s);
progress progress_of(const scene *s);

/* Commits, and gives a fingerprint. */
uint64_t weights_of(scene *s);

/* A commit after each step, and a crash after each commit, must change no weight and no count. */
void check_a_crash_at_each_boundary(scene *s);
