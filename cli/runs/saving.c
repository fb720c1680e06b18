/* When a run's weights may replace the checkpoint in --out. */
#include "cli/runs/train_run.h"

#include "base/log.h"
#include "cli/common/ticker.h"
#include "model/checkpoint/checkpoint.h"
#include "model/checkpoint/draft.h"

#include <inttypes.h>
#include <unistd.h>

bool train_run_diverged(const train_run *t, error *err) {
    const run_folder *f = &t->folder;
    error_set(err, ERROR_FAILED, "training diverged at step %" PRIu64 "; %s",
              trainer_progress(t->trainer)->step + 1,
              divergence_advice(&t->watch, t->model->settings).text);
    if (run_folder_holds_run(f))
        error_append(err, ". %s still holds step %" PRIu64, f->path, f->held.progress.step);
    if (run_folder_holds_run(f) && run_folder_has_best_within(f, &t->state))
        error_append(err, ", and the best epoch in its folder " RUN_BEST_FOLDER);
    return false;
}

static bool save(train_run *t, error *err) {
    ticker waiting;
    ticker_start(&waiting, "saving", t->folder.out);
    bool ok = trainer_commit(t->trainer, err) &&
              run_folder_save(&t->folder, t->model->store, &t->state, &t->first_pass, err);
    ticker_stop(&waiting);
    return ok;
}

static void warn_of_weights(const train_run *t, const char *consequence) {
    if (isatty(STDERR_FILENO))
        fputs(CLEAR_LINE, stderr);
    log_warning("the weights of step %" PRIu64 " are blown up, with confident scores that are "
                "often wrong%s; %s",
                trainer_progress(t->trainer)->step, consequence,
                divergence_advice(&t->watch, t->model->settings).text);
}

/* Weights that beat a constant score on the data of --valid need no other judge. */
static bool are_validated(const run_state *s) {
    const json_t *entropy = json_object_get(s->best, "normalized_entropy");
    return run_is_best_at(s, s->place) && json_is_number(entropy) && json_number_value(entropy) < 1;
}

static bool judge_weights(train_run *t, error *err) {
    t->state.blown_up = false;
    return are_validated(&t->state) ||
           divergence_check(&t->watch, t->scorer, &t->state.blown_up, err);
}

bool train_run_save_if_sound(train_run *t, error *err) {
    if (!judge_weights(t, err))
        return false;
    if (t->state.blown_up && !t->is_withheld)
        warn_of_weights(t, ", so they are not saved");
    t->is_withheld = t->state.blown_up;
    return t->is_withheld || save(t, err);
}

/* A sudden change in the last examples looks like blown-up weights too, so the user may judge. */
static bool save_aside(train_run *t, error *err) {
    path_buffer out, aside;
    manifest saved = {0};
    bool ok = path_absolute(&out, t->folder.out, err) &&
              path_format(&aside, err, "%s-suspect", out.text) && trainer_commit(t->trainer, err) &&
              checkpoint_save(t->model->store, aside.text, &saved, err);
    manifest_free(&saved);
    if (!ok)
        log_warning("%s", err->message);
    train_run_diverged(t, err);
    if (ok)
        error_append(err, ". The last weights are in %s; measure them with `clickd eval`",
                     aside.text);
    return false;
}

bool train_run_save(train_run *t, error *err) {
    if (!judge_weights(t, err))
        return false;
    if (t->state.blown_up && t->folder.is_good)
        return save_aside(t, err);
    if (t->state.blown_up)
        warn_of_weights(t, "");
    return save(t, err);
}
