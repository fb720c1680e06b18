#include "tests/unit/daemon/learner_scene.h"

#include "daemon/journal/change.h"
#include "protos/message.h"

#include <inttypes.h>
#include <stdio.h>

static error err;

static void note_step(void *context, const example_set *set, const step_result *result) {
    const batch *examples = &set->batch;
    scene *s = context;
    size_t used = strlen(s->steps);
    for (uint32_t i = 0; i < examples->count; i++) {
        s->labels[i] = examples->labels.items[i];
        s->weights[i] = examples->weights.items[i];
    }
    snprintf(s->steps + used, sizeof s->steps - used, "%" PRIu64 "-%" PRIu64 "%s ",
             examples->ids.items[0], examples->ids.items[examples->count - 1],
             result->is_finite ? "" : "!");
}

static bool object(void *context, const example_set *set, const float *scores,
                   journal_position after) {
    (void)set;
    (void)scores;
    scene *s = context;
    s->after = after;
    return s->vetoes;
}

static void start_learner(scene *s, model *m) {
    s->model = m;
    s->steps[0] = '\0';
    s->learner = learner_create(m, s->journal, 1, (learner_listener){object, note_step, s}, &err);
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

void scene_open(scene *s, void **state) {
    *s = (scene){0};
    s->journal = journal_open(scratch_path(state, "journal.mdb").text, JOURNAL_CREATE, &err);
    assert_ok(s->journal);
    s->model_path = scratch_path(state, "model.mdb");
    start_untrained(s);
}

void scene_close(scene *s) {
    stop_learner(s);
    journal_close(s->journal);
}

void crash(scene *s) {
    stop_learner(s);
    start_learner(s, open_model(s->model_path.text, ONE_BUCKET));
}

void start_over(scene *s) {
    stop_learner(s);
    database_remove(s->model_path.text);
    start_untrained(s);
}

static uint64_t append(scene *s, journal_record record) {
    journal_limits limits = {.size = 1 << 30, .now = 1000 * journal_summarize(s->journal).end};
    assert_ok(
        journal_append(s->journal, &(journal_batch){.records = &record, .count = 1}, limits, &err));
    return record.number;
}

void add_record(scene *s, record_kind kind, uint32_t count, span payload) {
    append(s, (journal_record){.kind = kind, .examples = count, .payload = payload});
}

static span pack(const char *feature, uint64_t first, uint32_t count, bool labelled,
                 arena *memory) {
    int64_t ids[MOST_ROWS];
    float labels[MOST_ROWS];
    ProtobufCBinaryData names[MOST_ROWS];
    for (uint32_t i = 0; i < count; i++) {
        ids[i] = (int64_t)(first + i);
        labels[i] = (float)(ids[i] % 2);
        names[i] = (ProtobufCBinaryData){sizeof ids[i], (uint8_t *)&ids[i]};
    }
    Clickd__V1__Column values = CLICKD__V1__COLUMN__INIT, *candidates = &values;
    values.name = (char *)feature;
    values.ids = ids;
    Clickd__V1__Feedback message = CLICKD__V1__FEEDBACK__INIT;
    values.n_ids = message.rows = count;
    message.candidates = &candidates;
    message.n_candidates = 1;
    message.labels = labels;
    message.impression_ids = names;
    *(labelled ? &message.n_labels : &message.n_impression_ids) = count;
    span payload;
    assert_ok(message_pack(&message.base, memory, &payload, &err));
    return payload;
}

void add_examples_of(scene *s, const char *feature, uint32_t count) {
    arena memory = {0};
    uint64_t first = journal_summarize(s->journal).examples;
    add_record(s, RECORD_PROTOBUF, count, pack(feature, first, count, true, &memory));
    arena_free(&memory);
}

example_place add_impressions(scene *s, uint64_t first_user, uint32_t count, double kept) {
    arena memory = {0};
    uint64_t record =
        append(s, (journal_record){.kind = RECORD_PROTOBUF,
                                   .payload = pack("user", first_user, count, false, &memory),
                                   .negative_sample_rate = kept});
    arena_free(&memory);
    return place_of(record, 0);
}

void add_joined_labels(scene *s, example_place first, uint32_t count, label_stage stage,
                       bool clicked) {
    uint64_t words[MOST_ROWS];
    for (uint32_t i = 0; i < count; i++)
        words[i] = stored_label(first + i, stage, clicked);
    bool counted = stage != AT_ONCE_CLOSED;
    add_record(s, counted ? RECORD_LABELS : RECORD_OUTCOMES, counted ? count : 0,
               (span){(const char *)words, count * sizeof *words});
}

void add_mark(scene *s, uint64_t examples, mark m) {
    m.at.examples = examples;
    assert_ok(marks_add(s->journal, &m, 1, &err));
}

void add_examples(scene *s, uint32_t count) {
    add_examples_of(s, "user", count);
}

void add_flush(scene *s) {
    add_record(s, RECORD_FLUSH, 0, span_of(""));
}

void add_batch_size(scene *s, char digit) {
    char *yaml = strdup(SMALL_MODEL);
    *strrchr(yaml, '8') = digit;
    model_settings *settings = model_settings_of_config(span_of(yaml), "the scene", &err);
    assert_ok(settings);
    add_record(s, RECORD_SETTINGS, 0, span_of(settings->json));
    model_settings_free(settings);
    free(yaml);
}

void catch_up(scene *s) {
    while (learner_has_work(s->learner))
        assert_ok(learner_advance(s->learner, &err));
}

progress progress_of(const scene *s) {
    return *trainer_progress(learner_trainer(s->learner));
}

uint64_t weights_of(scene *s) {
    return commit_and_fingerprint(learner_trainer(s->learner), s->model);
}

void check_a_crash_at_each_boundary(scene *s) {
    catch_up(s);
    progress expected = progress_of(s);
    uint64_t weights = weights_of(s);
    start_over(s);
    for (uint64_t step = 1; step <= expected.step; step++) {
        while (progress_of(s).step < step && learner_has_work(s->learner))
            assert_ok(learner_advance(s->learner, &err));
        assert_ok(trainer_commit(learner_trainer(s->learner), &err));
        catch_up(s);
        crash(s);
        assert_int_equal(progress_of(s).step, step);
    }
    assert_ok(learner_obey_marks(s->learner, &err));
    assert_false(learner_has_work(s->learner));
    progress replayed = progress_of(s);
    assert_memory_equal(&replayed, &expected, sizeof expected);
    assert_int_equal(weights_of(s), weights);
}
