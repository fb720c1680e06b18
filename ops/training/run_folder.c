#include "ops/training/run_folder.h"

#include "model/checkpoint/checkpoint.h"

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

static bool add_companions(const run_folder *f, const char *draft, const run_state *state,
                           first_pass *scores, error *err) {
    if (state->place.epochs == 0)
        return first_pass_save(scores, draft, f->path, f->place.rows, err);
    if (state->best_epoch == 0 || run_is_best_at(state, state->place))
        return true;
    path_buffer within;
    manifest copy = {0};
    bool ok = path_format(&within, err, "%s/" RUN_BEST_FOLDER, draft) &&
              folder_create(within.text, err) &&
              share_best(f, state, within.text, NULL, &copy, err);
    manifest_free(&copy);
    return ok;
}

/* Without a store, the weights are the best epoch's. */
static bool replace(run_folder *f, const row_store *store, const run_state *state,
                    first_pass *scores, error *err) {
    checkpoint_draft draft;
    manifest saved = {0};
    if (!checkpoint_draft_begin(&draft, f->path, err))
        return false;
    const char *folder = draft.folder.text;
    json_t *run = run_state_to_json(state);
    bool ok = run && (store ? add_companions(f, folder, state, scores, err) &&
                                  checkpoint_write(store, folder, run, &saved, err)
                            : share_best(f, state, folder, run, &saved, err));
    json_decref(run);
    ok = checkpoint_draft_end(&draft, ok, err);
    manifest_free(ok ? &f->held : &saved);
    if (ok)
        f->held = saved;
    return ok;
}

/* The other ranks wait for the leader's step, or their failing next could end it in mid-save. */
static bool save(run_folder *f, const row_store *store, const run_state *state, first_pass *scores,
                 error *err) {
    bool leads = team_leads(f->ranks);
    if (!(leads ? replace(f, store, state, scores, err)
                : !store || checkpoint_contribute(store, err)))
        return false;
    f->held.progress.step = leads ? f->held.progress.step : 0;
    if (!team_total(f->ranks, &f->held.progress.step, err))
        return false;
    f->place = state->place;
    f->is_good = !state->blown_up;
    f->is_saved = true;
    return true;
}

bool run_folder_save(run_folder *f, const row_store *store, const run_state *state,
                     first_pass *scores, error *err) {
    return save(f, store, state, scores, err);
}

bool run_folder_keep_best(run_folder *f, const run_state *state, error *err) {
    return save(f, NULL, state, NULL, err);
}
