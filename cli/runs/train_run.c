#include "cli/runs/train_run.h"

#include "base/log.h"
#include "base/stop_signal.h"
#include "base/time_text.h"
#include "cli/runs/read_ahead.h"
#include "model/checkpoint/draft.h"

#include <inttypes.h>

static const train_settings *train_of(const train_run *t) {
    return &t->model->settings->train;
}

static bool take_step(train_run *t, const batch *b, step_result *step, error *err) {
    progress *now = trainer_progress(t->trainer);
    uint64_t in_fp32_before = now->counts.steps_in_fp32;
    bool has_diverged;
    trainer_want_scores(t->trainer,
                        t->state.place.epochs == 0 || divergence_wants_scores(&t->watch));
    if (!trainer_commit_if_due(t->trainer, err) || !trainer_step(t->trainer, b, 0, step, err) ||
        !divergence_note(&t->watch, b, *step, &has_diverged, err))
        return false;
    /* These weights are no longer what any place in a daemon's journal led to. */
    now->position = (journal_position){0};
    t->state.steps += step->is_finite;
    t->state.steps_skipped += !step->is_finite;
    t->state.steps_in_fp32 += now->counts.steps_in_fp32 - in_fp32_before;
    return !has_diverged || train_run_diverged(t, err);
}

static bool has_learned(const train_run *t) {
    return t->state.place.epochs > 0 || first_pass_has_examples(&t->first_pass);
}

static bool learn_batch(train_run *t, const epoch_batch *b, error *err) {
    run_state *s = &t->state;
    uint32_t every = train_of(t)->checkpoint_every;
    step_result step;
    if (!take_step(t, &b->placed.examples, &step, err))
        return false;
    s->place.examples = b->examples;
    if (s->place.epochs == 0) {
        if (!first_pass_add(&t->first_pass, &b->placed, step.scores, err))
            return false;
        s->data = b->read;
        s->scores_hash = t->first_pass.hash;
    }
    bool is_due = every > 0 && step.is_finite && s->steps % every == 0 && has_learned(t);
    return !is_due || train_run_save_if_sound(t, err);
}

static bool data_differs(const train_run *t, error *err) {
    uint64_t began_on = t->state.ranks;
    if (began_on == (t->data.ranks ? t->data.ranks->size : 1))
        return run_differs(&t->folder, "the data has changed", err);
    return fail(err, ERROR_USAGE,
                "cannot resume the run in %s: its examples come in another order, or have changed; "
                "it began on %" PRIu64 " ranks, so use as many, even on fewer machines",
                t->folder.path, began_on);
}

/* Reads past the examples that a resumed run has learned, and in the first epoch checks them. */
static bool catch_up(train_run *t, epoch *e, error *err) {
    const run_state *s = &t->state;
    bool is_first = s->place.epochs == 0;
    while (e->examples < s->place.examples) {
        if (!epoch_next(e, err))
            return false;
        if (e->batch.examples.count == 0 || e->examples > s->place.examples)
            return data_differs(t, err);
        if (is_first && !first_pass_replay(&t->first_pass, &e->batch, t->folder.path, err))
            return false;
    }
    if (is_first && !fingerprint_equal(e->read, s->data))
        return data_differs(t, err);
    return !is_first || t->first_pass.hash == s->scores_hash ||
           fail(err, ERROR_INVALID, "%s/" RUN_SCORES_FILE ": it is damaged", t->folder.path);
}

/* Only once all examples are learned do the weights reach as far as their export. */
static bool note_end_of_data(train_run *t, const example_source *source, error *err) {
    uint64_t inverted = ~source->until; /* so that the least of all ranks' is the latest */
    if (!team_least(t->data.ranks, &inverted, err))
        return false;
    t->state.since = size_max(t->state.since, ~inverted);
    t->state.bad_rows = source->bad_rows;
    return has_learned(t) || fail_without_examples(t->state.data.examples, "learn", err);
}

static bool learn_batches(train_run *t, epoch *e, error *err) {
    read_ahead *reading = read_ahead_start(e, trainer_has_spare_core(t->trainer), err);
    const epoch_batch *b = reading ? read_ahead_next(reading, err) : NULL;
    while (b && b->placed.examples.count > 0)
        b = learn_batch(t, b, err) ? read_ahead_next(reading, err) : NULL;
    read_ahead_stop(reading);
    return b != NULL;
}

static bool learn_examples(train_run *t, error *err) {
    epoch e;
    bool ok = epoch_open(&e, t->data, t->model->settings, t->state.place.epochs, err) &&
              catch_up(t, &e, err) && learn_batches(t, &e, err) &&
              note_end_of_data(t, &e.source, err);
    epoch_close(&e);
    return ok;
}

/* An export is in time order, so a feature that sorts it is no mistake. */
static bool check_order(train_run *t, error *err) {
    bool is_known = t->trusts_order || t->state.since > t->state.from_since;
    return label_order_check(&t->first_pass.order, err) &&
           (is_known ||
            feature_order_check(&t->first_pass.sorting, t->model->settings, t->scorer, err));
}

static bool end_first_pass(train_run *t, error *err) {
    run_state *s = &t->state;
    if (!check_order(t, err))
        return false;
    s->first_pass = first_pass_finish(&t->first_pass, s->data.examples + s->bad_rows, err);
    if (!s->first_pass)
        return false;
    s->wrote_scores = t->scores_path != NULL;
    first_pass_close(&t->first_pass);
    return true;
}

/* The state is whole wherever a stop signal is looked for, so it can be saved. */
static bool stop(train_run *t, error *err) {
    bool has_news = has_learned(t) && !run_place_equal(t->state.place, t->folder.place);
    if (t->can_stop && !t->data.ranks && has_news && !train_run_save_if_sound(t, err))
        return false;
    if (!run_folder_holds_run(&t->folder))
        return fail(err, ERROR_FAILED, "stopped by a signal, with nothing saved");
    return fail(err, ERROR_FAILED,
                "stopped by a signal; %s holds step %" PRIu64 ", and --resume goes on from there",
                t->folder.path, t->folder.held.progress.step);
}

static bool learn_epoch(train_run *t, error *err) {
    run_state *s = &t->state;
    bool is_first = s->place.epochs == 0;
    const char *scores_path = team_leads(t->data.ranks) ? t->scores_path : NULL;
    if (is_first && !first_pass_open(&t->first_pass, scores_path, t->can_stop, err))
        return false;
    if (!learn_examples(t, err) ||
        (t->valid.count > 0 &&
         !validation_measure(t->valid, t->model->settings, t->scorer, s, err)) ||
        (is_first && !end_first_pass(t, err)))
        return err->kind == ERROR_UNAVAILABLE && stop_signal_arrived() && stop(t, err);
    s->place = (run_place){s->place.epochs + 1, 0};
    return !run_is_best_at(s, s->place) || run_is_over(s, train_of(t)) || train_run_save(t, err);
}

static bool check_valid(train_run *t, error *err) {
    fingerprint before = t->state.valid;
    return validation_check(t->valid, t->model->settings, &t->state.valid, err) &&
           (before.examples == 0 || fingerprint_equal(before, t->state.valid) ||
            run_differs(&t->folder, "the data of --valid has changed", err));
}

/* Within the first epoch, catching up checks the data. */
static bool announce_resuming(const train_run *t, error *err) {
    const run_state *s = &t->state;
    data_survey survey = {.print = s->data};
    if (s->place.epochs > 0 && !data_survey_take(t->data, t->model->settings, true, &survey, err))
        return false;
    if (!fingerprint_equal(survey.print, s->data))
        return data_differs(t, err);
    if (run_is_over(s, train_of(t)))
        log_info("the run in %s has nothing left to learn", t->folder.path);
    else
        log_info("resuming the run in %s at step %" PRIu64 ", after %" PRIu64
                 " examples of epoch %" PRIu64,
                 t->folder.path, t->folder.held.progress.step, s->place.examples,
                 s->place.epochs + 1);
    return true;
}

static bool finish(train_run *t, error *err) {
    run_state *s = &t->state;
    if (s->steps_skipped > 0 && s->steps == 0)
        return train_run_diverged(t, err);
    s->finished = true;
    if (s->best_epoch == 0 || run_is_best_at(s, s->place))
        return train_run_save(t, err);
    s->blown_up = json_is_true(json_object_get(t->folder.held.run, "blown_up"));
    return run_folder_save(&t->folder, NULL, s, NULL, err);
}

static void log_outcome(const train_run *t) {
    const run_state *s = &t->state;
    if (s->steps_skipped > 0)
        log_warning("dropped %" PRIu64 " steps whose results were not finite", s->steps_skipped);
    if (s->since > 0 && s->since == s->from_since)
        log_info("the data is no export, so %s keeps the time in " SINCE_FILE
                 ", %s, and a load learns the journal from there",
                 t->folder.out, time_format(s->since).text);
    if (s->best_epoch > 0)
        validation_log_outcome(s, train_of(t));
}

bool train_run_complete(train_run *t, error *err) {
    run_state *s = &t->state;
    t->watch = divergence_watch_of(t->model->settings);
    bool ok = (t->valid.count == 0 || check_valid(t, err)) &&
              (!run_folder_holds_run(&t->folder) || announce_resuming(t, err));
    /* Ranks would see a signal at different steps, and a launcher gives them no time to save. */
    if (t->can_stop && !t->data.ranks)
        stop_signal_catch();
    while (ok && !run_is_over(s, train_of(t))) {
        s->finished = false;
        ok = learn_epoch(t, err);
    }
    ok = ok && (s->finished || finish(t, err));
    if (ok)
        log_outcome(t);
    else if (t->folder.keeps_model && !(t->folder.is_saved && t->folder.path == t->folder.out))
        error_append(err, ". %s is as it was", t->folder.out);
    first_pass_close(&t->first_pass);
    divergence_watch_free(&t->watch);
    return ok;
}
