/* How a run begins: afresh, or with --resume from the checkpoint in --out, if it is this run's. */
#include "base/log.h"
#include "cli/offline/outputs.h"
#include "cli/runs/train_run.h"
#include "daemon/rollout/history.h"
#include "model/checkpoint/checkpoint.h"

/* The keys of `train` that may change when a run goes on. */
static const char *const free_keys[] = {"epochs", "checkpoint_every", "shuffle_rows",
                                        "micro_batches", "memory_budget"};

bool run_differs(const run_folder *folder, const char *what, error *err) {
    return fail(err, ERROR_USAGE,
                "cannot resume the run in %s: %s; repeat its command, or %s to start again",
                folder->path, what,
                folder->has_unfinished ? "give --start-over in place of --resume"
                                       : "leave out --resume");
}

/* Appends to `key` the path to the first member of `a` that `b` lacks or has otherwise. */
static bool find_difference(json_t *a, json_t *b, char *key, size_t room) {
    for (void *at = json_object_iter(a); at; at = json_object_iter_next(a, at)) {
        json_t *mine = json_object_iter_value(at);
        json_t *other = json_object_get(b, json_object_iter_key(at));
        if (json_equal(mine, other))
            continue;
        size_t used = strlen(key);
        snprintf(key + used, room - used, "%s%s", used > 0 ? "." : "", json_object_iter_key(at));
        if (!find_difference(mine, other, key, room))
            find_difference(other, mine, key, room);
        return true;
    }
    return false;
}

static json_t *fixed_settings(const model_settings *settings, error *err) {
    json_t *document = json_parse(span_of(settings->json), err);
    for (size_t i = 0; i < COUNT_OF(free_keys); i++)
        json_object_del(json_object_get(document, "train"), free_keys[i]);
    return document;
}

static bool check_settings(const run_folder *folder, const model_settings *wanted, error *err) {
    json_t *had = fixed_settings(folder->held.settings, err), *now = fixed_settings(wanted, err);
    char key[96] = "", what[sizeof key + 16];
    bool ok = had && now;
    if (ok && find_difference(had, now, key, sizeof key)) {
        snprintf(what, sizeof what, "%s has changed", key);
        ok = run_differs(folder, what, err);
    }
    json_decref(had);
    json_decref(now);
    return ok;
}

static bool check_epochs(const run_folder *folder, const run_state *state,
                         const train_settings *train, error *err) {
    if (state->place.epochs + (state->place.examples > 0) > train->epochs)
        return run_differs(folder, "it is already past train.epochs", err);
    if (state->finished && !run_is_over(state, train) && run_folder_has_best_within(folder, state))
        return run_differs(folder, "it kept its best epoch, not the last, so it can take no more",
                           err);
    return true;
}

/* The settings that the same command would start with, so that a key taken out of the config is
 * noticed. But a run that an earlier release began keeps the defaults that it had. */
static model_settings *wanted_settings(const invocation *run, const run_folder *folder,
                                       const run_state *state, const manifest *from, error *err) {
    if (!state->from.text[0] && state->began_in == CHECKPOINT_FORMAT &&
        config_find(run->config, "features") && run->args.flags[FLAG_CONFIG])
        return model_settings_bind(run->config, err);
    return model_settings_override((from->settings ? from : &folder->held)->settings, run->config,
                                   MORE_FEATURES, "repeat the run's command", err);
}

static bool check_flags(const arguments *args, const run_folder *folder, const run_state *state,
                        const manifest *from, error *err) {
    const char *scores = args->flags[FLAG_SCORES];
    if (from->settings && strcmp(from->digest.text, state->from.text) != 0)
        return run_differs(folder, "it did not start from this --from", err);
    if ((args->flags[FLAG_VALID] != NULL) != (state->valid.examples > 0))
        return run_differs(folder,
                           state->valid.examples > 0 ? "it had --valid" : "it had no --valid", err);
    if (scores && state->place.epochs > 0 && !(state->wrote_scores && path_exists(scores)))
        return run_differs(folder, "its first epoch is over, so it has no --scores to write", err);
    return true;
}

/* Damage should show now, not at the end of the run. */
static bool verify_best(const run_folder *folder, const run_state *state, error *err) {
    if (state->finished || !run_folder_has_best_within(folder, state))
        return true;
    path_buffer path;
    manifest best = {0};
    bool ok = path_format(&path, err, "%s/" RUN_BEST_FOLDER, folder->path) &&
              manifest_read(&best, path.text, err) && checkpoint_verify(path.text, &best, err);
    manifest_free(&best);
    return ok;
}

static bool take_up(const invocation *run, run_folder *folder, run_state *state,
                    const manifest *from, error *err) {
    if (!manifest_read(&folder->held, folder->path, err))
        return false;
    if (!folder->held.run)
        return fail(err, ERROR_USAGE,
                    "%s is a checkpoint without a run to resume; learn on from it with --from, or "
                    "choose another --out",
                    folder->path);
    if (!run_state_from_json(folder->held.run, state, err))
        return fail_at(err, "%s: its manifest's run", folder->path);
    folder->place = state->place;
    model_settings *wanted = check_flags(&run->args, folder, state, from, err)
                                 ? wanted_settings(run, folder, state, from, err)
                                 : NULL;
    bool ok = wanted && check_settings(folder, wanted, err) &&
              check_epochs(folder, state, &wanted->train, err) && verify_best(folder, state, err);
    model_settings_free(wanted);
    return ok;
}

static bool begin_afresh(const arguments *args, const run_folder *folder, run_state *state,
                         const manifest *from, error *err) {
    if (folder->has_unfinished && !args->flags[FLAG_START_OVER])
        return fail(err, ERROR_PRECONDITION,
                    "%s holds an unfinished run; go on with it by --resume, give it up by "
                    "--start-over, or choose another --out",
                    folder->path);
    state->from = from->digest;
    state->began_in = CHECKPOINT_FORMAT;
    state->ranks = folder->ranks ? folder->ranks->size : 1;
    if (manifest_is_unfinished(from))
        log_warning("%s is of an unfinished run, and --from reads the data from its start; "
                    "--resume with that --out goes on where it stopped",
                    args->flags[FLAG_FROM]);
    bool has_since;
    bool ok = !from->settings ||
              history_read_since(args->flags[FLAG_FROM], &has_since, &state->from_since, err);
    state->since = state->from_since;
    return ok;
}

/* A run that is beside --out has left the model in it alone, so that can be its --from. */
static bool check_resuming(const arguments *args, const run_folder *folder, error *err) {
    if (args->flags[FLAG_START_OVER])
        return fail(err, ERROR_USAGE, "give either --resume or --start-over, not both");
    return folder->path != folder->out || !paths_are_same(args->flags[FLAG_FROM], folder->out) ||
           fail(err, ERROR_USAGE,
                "--resume needs an --out other than --from, or it could not tell its own run from "
                "the one before");
}

bool run_begin(const invocation *run, const manifest *from, run_folder *folder, run_state *state,
               error *err) {
    const char *const *flags = run->args.flags;
    bool may_resume = flags[FLAG_RESUME] != NULL;
    bool ok = run_folder_open(folder, flags[FLAG_OUT], run->ranks, may_resume, err) &&
              (!may_resume || check_resuming(&run->args, folder, err));
    if (ok && may_resume && (folder->has_unfinished || folder->keeps_model))
        ok = take_up(run, folder, state, from, err);
    else if (ok)
        ok = begin_afresh(&run->args, folder, state, from, err);
    uint64_t seen[] = {run_folder_holds_run(folder), folder->is_good, folder->keeps_model,
                       state->steps};
    return ok &&
           team_agree(run->ranks, hash_bytes(seen, sizeof seen), "what they see in --out", err);
}
