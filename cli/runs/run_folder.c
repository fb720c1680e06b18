#include "cli/runs/run_folder.h"

#include "base/time_text.h"
#include "model/checkpoint/checkpoint.h"

#include <assert.h>

#define BESIDE_ENDING ".unfinished"

typedef struct {
    bool is_checkpoint, is_unfinished, is_good;
} content;

/* A checkpoint whose manifest is damaged, or of a later release, counts as a finished one. */
static bool look_at(const char *path, content *c, error *err) {
    manifest m;
    error unreadable;
    bool is_read = manifest_read(&m, path, &unreadable);
    *c = (content){.is_unfinished = is_read && manifest_is_unfinished(&m),
                   .is_good = is_read && !json_is_true(json_object_get(m.run, "blown_up"))};
    manifest_free(&m);
    if (!manifest_look_for(path, &c->is_checkpoint, err))
        return false;
    return is_read || !c->is_checkpoint || unreadable.kind != ERROR_FAILED ||
           fail(err, ERROR_FAILED, "%s", unreadable.message);
}

static bool name_beside(run_folder *f, error *err) {
    size_t size = strlen(f->out);
    while (size > 1 && f->out[size - 1] == '/')
        size--;
    return path_format(&f->beside, err, "%.*s" BESIDE_ENDING, (int)size, f->out);
}

bool run_folder_open(run_folder *f, const char *out, const team *ranks, bool clears_drafts,
                     error *err) {
    *f = (run_folder){.out = out, .path = out, .ranks = ranks};
    if (!name_beside(f, err))
        return false;
    if (clears_drafts && team_leads(ranks) &&
        !(checkpoint_clear_drafts(out, err) && checkpoint_clear_drafts(f->beside.text, err)))
        return false;
    content within, beside;
    if (!team_meet(ranks, err) || !look_at(out, &within, err) ||
        !look_at(f->beside.text, &beside, err))
        return false;
    f->keeps_model = within.is_checkpoint && !within.is_unfinished;
    f->is_good = within.is_good || (beside.is_unfinished && beside.is_good);
    f->has_run_beside = beside.is_unfinished;
    f->has_unfinished = within.is_unfinished || beside.is_unfinished;
    if (beside.is_unfinished && !within.is_unfinished)
        f->path = f->beside.text;
    return !(f->keeps_model && beside.is_checkpoint && !beside.is_unfinished) ||
           fail(err, ERROR_PRECONDITION,
                "%s is where a run saves until it replaces %s, but it holds a finished or damaged "
                "checkpoint; rename or remove that",
                f->beside.text, out);
}

bool run_folder_check_targets(const run_folder *f, error *err) {
    return checkpoint_check_target(f->out, err) &&
           (!f->keeps_model || checkpoint_check_target(f->beside.text, err));
}

bool run_folder_has_best_within(const run_folder *f, const run_state *state) {
    return state->best_epoch > 0 && f->place.epochs >= state->best_epoch &&
           !run_is_best_at(state, f->place);
}

/* Every epoch that is the best so far is saved, so the folder always has it. */
static bool share_best(const run_folder *f, const run_state *state, const char *to, json_t *run,
                       manifest *copy, error *err) {
    path_buffer best;
    return path_format(&best, err, "%s%s", f->path,
                       run_folder_has_best_within(f, state) ? "/" RUN_BEST_FOLDER : "") &&
           checkpoint_share(best.text, to, run, copy, err);
}

static bool write_since(const char *folder, const run_state *state, error *err) {
    path_buffer path;
    char line[sizeof(time_text) + 1];
    snprintf(line, sizeof line, "%s\n", time_format(state->since).text);
    return state->since == 0 || (path_format(&path, err, "%s/" SINCE_FILE, folder) &&
                                 file_replace(path.text, span_of(line), err));
}

static bool add_companions(const run_folder *f, const char *draft, const run_state *state,
                           first_pass *scores, error *err) {
    if (state->place.epochs == 0)
        return first_pass_save(scores, draft, f->path, f->place.examples, err);
    if (state->best_epoch == 0 || run_is_best_at(state, state->place))
        return true;
    path_buffer within;
    manifest copy = {0};
    bool ok = path_format(&within, err, "%s/" RUN_BEST_FOLDER, draft) &&
              folder_create(within.text, err) && write_since(within.text, state, err) &&
              share_best(f, state, within.text, NULL, &copy, err);
    manifest_free(&copy);
    return ok;
}

/* Without a store, the weights are the best epoch's. */
static bool replace(run_folder *f, const char *target, const row_store *store,
                    const run_state *state, first_pass *scores, error *err) {
    checkpoint_draft draft;
    manifest saved = {0};
    if (!checkpoint_draft_begin(&draft, target, err))
        return false;
    const char *folder = draft.folder.text;
    json_t *run = run_state_to_json(state);
    bool ok = run && write_since(folder, state, err) &&
              (store ? add_companions(f, folder, state, scores, err) &&
                           checkpoint_write(store, folder, run, f->threads, &saved, err)
                     : share_best(f, state, folder, run, &saved, err));
    json_decref(run);
    ok = checkpoint_draft_end(&draft, ok, err);
    manifest_free(ok ? &f->held : &saved);
    if (ok)
        f->held = saved;
    return ok && (target != f->out || !f->has_run_beside || checkpoint_remove(f->beside.text, err));
}

/* The other ranks wait for the leader's step, or their failing next could end it in mid-save. */
bool run_folder_save(run_folder *f, const row_store *store, const run_state *state,
                     first_pass *scores, error *err) {
    assert(store || state->best_epoch > 0);
    bool leads = team_leads(f->ranks);
    const char *target = f->keeps_model && !state->finished ? f->beside.text : f->out;
    if (!(leads ? replace(f, target, store, state, scores, err)
                : !store || checkpoint_contribute(store, err)))
        return false;
    f->held.progress.step = leads ? f->held.progress.step : 0;
    if (!team_total(f->ranks, &f->held.progress.step, err))
        return false;
    f->place = state->place;
    f->path = target;
    f->has_run_beside = target != f->out;
    f->is_good = !state->blown_up || (f->has_run_beside && f->is_good);
    f->is_saved = true;
    return true;
}
