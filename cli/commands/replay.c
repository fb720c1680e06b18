/* `clickd replay`: the daemon's own learner, on a checkpoint in a scratch store. */
#include "base/clock.h"
#include "base/log.h"
#include "base/time_text.h"
#include "cli/commands/commands.h"
#include "cli/common/ticker.h"
#include "cli/journal/visit.h"
#include "daemon/journal/search.h"
#include "daemon/learning/forgetting.h"
#include "daemon/learning/learner.h"
#include "daemon/rollout/history.h"
#include "daemon/serving/device_file.h"
#include "model/checkpoint/checkpoint.h"

typedef struct {
    uint64_t until, gap_from, gap_to; /* UINT64_MAX where none is given */
    visit visit;
    manifest checkpoint;
    mark_list marks;
    const mark *load; /* that the replay begins as, or NULL */
    course course;
    walk_bounds bounds;
    model *model;
    learner *learner;
} replay;

static bool parse_gap(invocation *run, replay *r, error *err) {
    const char *text = run->args.flags[FLAG_LEAVE_OUT], *dots = strstr(text, "..");
    if (!dots || dots == text)
        return fail(err, ERROR_USAGE, "expected FROM..TO, or FROM.. for all that follows");
    const char *from = arena_copy(&run->memory, (span){text, (size_t)(dots - text)}, err);
    uint64_t now = clock_wall_ms();
    if (!from || !time_parse(from, now, &r->gap_from, err) ||
        (dots[2] && !time_parse(dots + 2, now, &r->gap_to, err)))
        return false;
    return r->gap_from < r->gap_to || fail(err, ERROR_USAGE, "the span must end after it begins");
}

static bool parse_times(invocation *run, replay *r, error *err) {
    r->until = r->gap_from = r->gap_to = UINT64_MAX;
    return invocation_time(run, FLAG_UNTIL, &r->until, err) &&
           (!run->args.flags[FLAG_LEAVE_OUT] || parse_gap(run, r, err) ||
            fail_at(err, "--leave-out"));
}

/* Unless it is told how far to go, a replay stops where a paused or halted daemon stands. */
static bool find_bounds(replay *r, error *err) {
    journal *j = r->visit.journal;
    r->bounds = WHOLE_JOURNAL;
    if (r->until == UINT64_MAX && r->gap_from == UINT64_MAX && r->visit.is_stopped) {
        log_info("the daemon's learning is paused or halted, so the replay stops where it does");
        r->bounds.end_examples = r->visit.learned;
    }
    return journal_record_at(j, r->until, &r->bounds.end_record, err) &&
           journal_record_at(j, r->gap_from, &r->bounds.gap_from, err) &&
           journal_record_at(j, r->gap_to, &r->bounds.gap_to, err);
}

static bool is_own(const replay *r) {
    return history_is_own(r->visit.journal, &r->checkpoint);
}

/* The serving weights come from a checkpoint's last load, unless earlier times are asked about. */
static bool find_course(replay *r, const char *path, error *err) {
    journal *j = r->visit.journal;
    uint64_t needed, asked = size_min(r->bounds.end_record, r->bounds.gap_from);
    bool asks_times = r->until != UINT64_MAX || r->gap_from != UINT64_MAX;
    r->load = history_find_load(&r->marks, &r->checkpoint);
    /* A rollback can bring a loaded checkpoint's weights back at a later place. */
    if (r->load && is_own(r) &&
        ((asks_times && asked <= r->load->at.record) ||
         r->load->at.examples < r->checkpoint.progress.position.examples))
        r->load = NULL;
    if (r->load)
        r->course = course_of_load(r->load);
    else if (!history_course_to_catch_up(j, path, &r->checkpoint, &r->course, err))
        return false;
    r->bounds.oldest_source = r->course.oldest_source;
    r->bounds.settings_from = r->load && r->course.keeps_settings ? r->load->at.record : 0;
    if (!course_first_needed(j, r->course, &needed, err))
        return fail_at(err, "cannot replay from that checkpoint");
    return r->bounds.end_record >= r->course.from.record ||
           fail(err, ERROR_PRECONDITION, "the checkpoint is from after %s; choose an earlier one",
                time_format(r->until).text);
}

static model_settings *settings_to_start_with(invocation *run, replay *r, error *err) {
    const char *json = r->load ? r->load->value : r->checkpoint.settings->json;
    model_settings *then = model_settings_parse(span_of(json), "the settings of the load", err);
    model_settings *asked =
        then ? model_settings_override(then, run->config, MORE_FEATURES, "leave it out", err)
             : NULL;
    if (asked && strcmp(asked->json, then->json) != 0) {
        log_warning("the config changes the model's settings, so the weights will not be the "
                    "daemon's, and its own changes of settings are passed over");
        r->bounds.settings_from = NO_RECORD;
    }
    model_settings_free(then);
    return asked;
}

static bool forget_missed(replay *r, uint64_t last_at, error *err) {
    trainer *t = learner_trainer(r->learner);
    for (missed_requests missed = {.last_at = last_at}; missed.next != NO_RECORD;)
        if (!forgetting_make_up(t, r->visit.journal, &missed, err) ||
            !trainer_commit_if_due(t, err))
            return false;
    return true;
}

/* With `auto`, it takes the daemon's device and holds no trial, so it reaches the daemon's bits. */
static model *open_model(invocation *run, replay *r, error *err) {
    model_settings *settings = settings_to_start_with(run, r, err);
    row_store *store =
        settings ? checkpoint_load(run->args.flags[FLAG_FROM], &r->checkpoint, settings, NULL, err)
                 : NULL;
    model_settings_free(settings);
    run->runtime.precision = SCORING_FP32;
    placement place = {&run->runtime, .purpose = TO_TRAIN};
    if (run->runtime.device == DEVICE_AUTO &&
        device_file_read(&r->visit.state).winner != DEVICE_CUDA)
        run->runtime.device = DEVICE_CPU;
    place.verdict.winner = DEVICE_CUDA;
    return placement_open_model(&place, store, err);
}

static bool open_learner(invocation *run, replay *r, error *err) {
    r->model = open_model(run, r, err);
    if (r->model)
        r->learner = learner_create(r->model, r->visit.journal, run->runtime.threads,
                                    (learner_listener){0}, err);
    if (!r->learner || !forget_missed(r, r->course.from.examples, err))
        return false;
    trainer_want_scores(learner_trainer(r->learner), false);
    learner_start_at(r->learner, r->course.from);
    learner_set_bounds(r->learner, r->bounds);
    return true;
}

/* A replay that stops early must not bring back an id that was forgotten later. */
static bool learn_all(replay *r, error *err) {
    trainer *t = learner_trainer(r->learner);
    while (learner_has_work(r->learner))
        if (!learner_advance(r->learner, err) || !trainer_commit_if_due(t, err))
            return false;
    return forget_missed(r, UINT64_MAX, err) && trainer_commit(t, err);
}

static void warn_of_later_versions(const replay *r, journal_position end) {
    size_t later = 0;
    for (const mark *m = r->marks.marks.items; m < r->marks.marks.items + r->marks.marks.count; m++)
        later += m->kind == MARK_VERSION && m->at.examples <= end.examples &&
                 (r->load ? m > r->load : m->at.examples > r->course.from.examples);
    if (later > 0)
        log_warning("loads or rollbacks since that checkpoint: %zu. The daemon's weights come from "
                    "the last, and may differ from these",
                    later);
}

/* Journals before format 3 have no marks of loads, and later ones lose them only by trimming. */
static bool has_unmarked_versions(const replay *r) {
    for (size_t i = 0; i < r->marks.marks.count; i++)
        if (r->marks.marks.items[i].kind == MARK_VERSION)
            return false;
    return r->visit.state.record.serial > 1 && journal_summarize(r->visit.journal).first == 0;
}

static void warn_of_unknown_history(const replay *r) {
    bool was_first = strcmp(r->checkpoint.digest.text, r->visit.state.started_digest.text) == 0;
    if (has_unmarked_versions(r))
        log_warning(
            "an earlier clickd made loads or rollbacks, and did not note when. The "
            "daemon's weights may differ from these, unless it saved that checkpoint since");
    else if (!r->load && !is_own(r) && !was_first)
        log_warning("the journal shows no load of that checkpoint, so these are not the daemon's "
                    "weights");
}

static json_t *save_result(const replay *r, const char *path, error *err) {
    manifest saved;
    json_t *report = NULL;
    const progress *p = trainer_progress(learner_trainer(r->learner));
    warn_of_later_versions(r, p->position);
    warn_of_unknown_history(r);
    if (checkpoint_save(r->model->store, path, &saved, err))
        report = json_or_fail(json_pack("{ss sI sI sI sI sI}", "digest", saved.digest.text, "step",
                                        (json_int_t)p->step, "rows", (json_int_t)p->rows,
                                        "examples", (json_int_t)p->counts.examples_learned,
                                        "examples_left_out", (json_int_t)p->counts.examples_dropped,
                                        "examples_skipped", (json_int_t)p->counts.examples_skipped),
                              err);
    manifest_free(&saved);
    return report;
}

static json_t *run_replay(invocation *run, replay *r, error *err) {
    const char *const *flags = run->args.flags;
    if (!checkpoint_check_target(flags[FLAG_OUT], err) ||
        !manifest_read(&r->checkpoint, flags[FLAG_FROM], err) ||
        !marks_read(r->visit.journal, &r->marks, err) || !find_bounds(r, err) ||
        !find_course(r, flags[FLAG_FROM], err))
        return NULL;
    ticker waiting;
    ticker_start(&waiting, "replaying", flags[FLAG_STATE]);
    bool ok = open_learner(run, r, err) && learn_all(r, err);
    ticker_stop(&waiting);
    return ok ? save_result(r, flags[FLAG_OUT], err) : NULL;
}

bool command_replay(invocation *run, error *err) {
    replay r = {0};
    if (!parse_times(run, &r, err))
        return false;
    json_t *report =
        visit_open(&r.visit, run->args.flags[FLAG_STATE], 0, err) ? run_replay(run, &r, err) : NULL;
    learner_destroy(r.learner);
    model_close(r.model);
    marks_free(&r.marks);
    manifest_free(&r.checkpoint);
    visit_close(&r.visit);
    return invocation_report(run, report, err);
}
