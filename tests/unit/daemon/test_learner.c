/* The learner, driven through a real journal. Example n has the user n, so a step shows which
 * examples it took. */
#include "daemon/feedback/event.h"
#include "daemon/journal/change.h"
#include "daemon/learning/learner.h"
#include "protos/message.h"
#include "tests/unit/model/fixture.h"
#include "tests/unit/scratch.h"

#include <inttypes.h>
#include <stdio.h>

enum { MOST_ROWS = 32 };

static error err;

typedef struct {
    journal *journal;
    path_buffer model_path;
    model *model;
    learner *learner;
    char steps[256]; /* "FIRST-LAST " for each step since the learner started */
} scene;

static void note_step(void *context, const example_set *set, const step_result *result) {
    const batch *examples = &set->batch;
    scene *s = context;
    size_t used = strlen(s->steps);
    snprintf(s->steps + used, sizeof s->steps - used, "%" PRIu64 "-%" PRIu64 "%s ",
             examples->ids.items[0], examples->ids.items[examples->rows - 1],
             result->applied ? "" : "!");
}

static void start_learner(scene *s, model *m) {
    s->model = m;
    s->steps[0] = '\0';
    s->learner = learner_create(m, s->journal, 1,
                                (learner_listener){.stepped = note_step, .context = s}, &err);
    assert_ok(s->learner);
}

static void stop_learner(scene *s) {
    learner_destroy(s->learner);
    model_close(s->model);
}

/* A new model, placed before the journal's first record. */
static void start_untrained(scene *s) {
    start_learner(s, new_model(SMALL_MODEL, s->model_path.text, ROOMY));
    learner_start_at(s->learner, (journal_position){.journal = journal_summarize(s->journal).id});
}

static void scene_open(scene *s, void **state) {
    s->journal = journal_open(scratch_path(state, "journal.mdb").text, JOURNAL_CREATE, &err);
    assert_ok(s->journal);
    s->model_path = scratch_path(state, "model.mdb");
    start_untrained(s);
}

static void scene_close(scene *s) {
    stop_learner(s);
    journal_close(s->journal);
}

/* Forgets all that was not committed. */
static void crash(scene *s) {
    stop_learner(s);
    start_learner(s, open_model(s->model_path.text, ONE_BUCKET));
}

static void add_record(scene *s, record_kind kind, uint32_t rows, span payload) {
    journal_record record = {.kind = kind, .rows = rows, .payload = payload};
    journal_limits limits = {.size = 1 << 30, .now = 1000 * journal_summarize(s->journal).end};
    assert_ok(
        journal_append(s->journal, &(journal_batch){.records = &record, .count = 1}, limits, &err));
}

static void add_examples_of(scene *s, const char *feature, uint32_t rows) {
    int64_t ids[MOST_ROWS];
    float labels[MOST_ROWS];
    for (uint32_t i = 0; i < rows; i++) {
        ids[i] = (int64_t)journal_summarize(s->journal).examples + i;
        labels[i] = (float)(ids[i] % 2);
    }
    Clickd__V1__Column values = CLICKD__V1__COLUMN__INIT, *candidates = &values;
    values.name = (char *)feature;
    values.ids = ids;
    Clickd__V1__Feedback message = CLICKD__V1__FEEDBACK__INIT;
    values.n_ids = message.n_labels = message.rows = rows;
    message.candidates = &candidates;
    message.n_candidates = 1;
    message.labels = labels;
    arena memory = {0};
    span payload;
    assert_ok(message_pack(&message.base, &memory, &payload, &err));
    add_record(s, RECORD_PROTOBUF, rows, payload);
    arena_free(&memory);
}

static void add_examples(scene *s, uint32_t rows) {
    add_examples_of(s, "user", rows);
}

static void add_flush(scene *s) {
    add_record(s, RECORD_FLUSH, 0, span_of(""));
}

static void add_batch_size(scene *s, char digit) {
    char *yaml = strdup(SMALL_MODEL);
    *strrchr(yaml, '8') = digit;
    add_record(s, RECORD_SETTINGS, 0, span_of(yaml));
    free(yaml);
}

static void catch_up(scene *s) {
    while (learner_has_work(s->learner))
        assert_ok(learner_advance(s->learner, &err));
}

static progress progress_of(const scene *s) {
    return *trainer_progress(learner_trainer(s->learner));
}

TEST(batches_run_across_records_and_a_partial_one_waits_for_a_flush) {
    scene s;
    scene_open(&s, state);
    add_examples(&s, 3);
    add_record(&s, RECORD_JSON, 1, span_of("{\"label\": 1, \"features\": {\"user\": 3}}"));
    add_examples(&s, 15);
    catch_up(&s);
    assert_string_equal(s.steps, "0-7 8-15 ");
    assert_int_equal(learner_waiting_rows(s.learner), 3);
    journal_position at = progress_of(&s).position;
    assert_true(at.record == 2 && at.row == 12 && at.examples == 16);
    add_flush(&s);
    add_flush(&s);
    catch_up(&s);
    assert_string_equal(s.steps, "0-7 8-15 16-18 ");
    at = progress_of(&s).position;
    assert_true(at.record == 5 && at.row == 0 && at.examples == 19);
    scene_close(&s);
}

/* Holds each kind of record, at a step's boundary and within a batch. */
static void add_history(scene *s) {
    add_examples_of(s, "colour", 2);
    add_examples(s, 19);
    add_examples_of(s, "colour", 4);
    add_examples(s, 7);
    add_batch_size(s, '3');
    add_examples(s, 7);
    add_record(s, RECORD_JSON, 1, span_of("{\"label\": 1, \"features\": {\"x\": \"many\"}}"));
    add_flush(s);
    add_examples(s, 3);
}

TEST(marks_take_effect_at_their_place_and_records_that_do_not_fit_are_skipped) {
    scene s;
    scene_open(&s, state);
    add_history(&s);
    catch_up(&s);
    assert_string_equal(s.steps, "2-9 10-17 18-29 30-31 32-34 35-37 38-38 40-42 ");
    progress p = progress_of(&s);
    assert_true(p.counts.examples_learned == 36 && p.counts.examples_skipped == 7);
    assert_int_equal(p.position.examples, journal_summarize(s.journal).examples);
    scene_close(&s);
}

TEST(a_replay_from_a_commit_after_any_step_gives_the_same_weights_and_counts) {
    scene s;
    scene_open(&s, state);
    add_history(&s);
    catch_up(&s);
    progress expected = progress_of(&s);
    uint64_t weights = commit_and_fingerprint(learner_trainer(s.learner), s.model);
    stop_learner(&s);
    database_remove(s.model_path.text);
    start_untrained(&s);
    for (uint64_t step = 1; step <= expected.step; step++) {
        assert_ok(learner_advance(s.learner, &err));
        assert_ok(trainer_commit(learner_trainer(s.learner), &err));
        catch_up(&s);
        crash(&s);
        assert_int_equal(progress_of(&s).step, step);
    }
    assert_false(learner_has_work(s.learner));
    progress replayed = progress_of(&s);
    assert_memory_equal(&replayed, &expected, sizeof expected);
    assert_int_equal(commit_and_fingerprint(learner_trainer(s.learner), s.model), weights);
    scene_close(&s);
}

TEST(a_record_skipped_within_a_waiting_batch_is_counted_once_across_a_replay) {
    scene s;
    scene_open(&s, state);
    add_examples(&s, 10);
    add_examples_of(&s, "colour", 4);
    catch_up(&s);
    assert_ok(trainer_commit(learner_trainer(s.learner), &err));
    crash(&s);
    add_flush(&s);
    catch_up(&s);
    assert_string_equal(s.steps, "8-9 ");
    assert_int_equal(progress_of(&s).counts.examples_skipped, 4);
    scene_close(&s);
}

TEST(starting_at_the_end_leaves_the_backlog_and_takes_over_the_counts) {
    scene s;
    scene_open(&s, state);
    add_examples(&s, 20);
    assert_ok(learner_advance(s.learner, &err));
    journal_summary end = journal_summarize(s.journal);
    learner_start_at(s.learner, journal_end_of(end));
    trainer_progress(learner_trainer(s.learner))->counts.examples_learned = 100;
    add_examples(&s, 8);
    catch_up(&s);
    assert_string_equal(s.steps, "0-7 20-27 ");
    assert_int_equal(progress_of(&s).counts.examples_learned, 108);
    assert_int_equal(progress_of(&s).position.journal, end.id);
    scene_close(&s);
}

TEST(a_record_of_an_unknown_kind_halts_the_learner_and_is_not_skipped) {
    scene s;
    scene_open(&s, state);
    add_record(&s, (record_kind)99, 1, span_of(""));
    add_examples(&s, 8);
    for (int attempt = 0; attempt < 2; attempt++)
        assert_fails_with(learner_advance(s.learner, &err), "record 0: it has the unknown kind 99");
    assert_string_equal(s.steps, "");
    scene_close(&s);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(batches_run_across_records_and_a_partial_one_waits_for_a_flush),
        scratch_test(marks_take_effect_at_their_place_and_records_that_do_not_fit_are_skipped),
        scratch_test(a_replay_from_a_commit_after_any_step_gives_the_same_weights_and_counts),
        scratch_test(a_record_skipped_within_a_waiting_batch_is_counted_once_across_a_replay),
        scratch_test(starting_at_the_end_leaves_the_backlog_and_takes_over_the_counts),
        scratch_test(a_record_of_an_unknown_kind_halts_the_learner_and_is_not_skipped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
