/* train: checks the command line, and hands the run to ops/training. */
#include "base/log.h"
#include "model/checkpoint/checkpoint.h"
#include "ops/cli/commands.h"
#include "ops/readers/file_set.h"
#include "ops/training/resume.h"
#include "ops/training/training.h"

#include <libgen.h>
#include <sys/stat.h>

static bool is_file_at(const char *path, const struct stat *file) {
    struct stat facts;
    return path && stat(path, &facts) == 0 && facts.st_dev == file->st_dev &&
           facts.st_ino == file->st_ino;
}

/* At any depth. The file and its folders need not exist yet. */
static bool lies_in(const char *path, const struct stat *folder) {
    path_buffer copy, above;
    error ignored;
    if (!path || !path_format(&copy, &ignored, "%s", path))
        return false;
    for (char *at = dirname(copy.text); !realpath(at, above.text); at = dirname(at))
        if (strcmp(at, ".") == 0 || strcmp(at, "/") == 0)
            return false;
    for (char *at = above.text; strcmp(at, "/") != 0; at = dirname(at))
        if (is_file_at(at, folder))
            return true;
    return false;
}

/* `why_again` says why the data will be read more than once, if it will. */
static bool check_file(const training *t, const char *path, const char *why_again, error *err) {
    const char *scores = t->scores_path;
    struct stat input;
    bool piped = strcmp(path, "-") == 0;
    if (piped ? fstat(0, &input) != 0 : stat(path, &input) != 0)
        return fail_errno(err, "%s", path);
    if (why_again && (piped || S_ISFIFO(input.st_mode)))
        return fail(err, ERROR_USAGE, "%s can be read only once, but %s",
                    piped ? "standard input" : path, why_again);
    if (S_ISREG(input.st_mode) && is_file_at(scores, &input))
        return fail(err, ERROR_USAGE, "--scores would overwrite the data in %s", scores);
    /* A new file there would be read as data, and one that is there is refused as such. */
    if (S_ISDIR(input.st_mode) && lies_in(scores, &input) && !path_exists(scores))
        return fail(err, ERROR_USAGE, "--scores: put %s outside %s, which is read as data", scores,
                    path);
    if (S_ISDIR(input.st_mode) && lies_in(t->folder.path, &input))
        return fail(err, ERROR_USAGE, "--out: put %s outside %s, which is read as data",
                    t->folder.path, path);
    return true;
}

static bool check_data(const training *t, path_list data, const char *why_again, file_set *set,
                       error *err) {
    bool ok = file_set_gather(set, data.paths, data.count, err);
    for (size_t i = 0; ok && i < data.count; i++)
        ok = check_file(t, data.paths[i], why_again, err);
    for (size_t i = 0; ok && i < set->files.count; i++)
        ok = check_file(t, set->files.items[i].path, why_again, err);
    return ok;
}

static bool check_inputs(const training *t, error *err) {
    uint32_t epochs = t->model->settings->train.epochs;
    char several[32];
    snprintf(several, sizeof several, "train.epochs is %u", epochs);
    file_set data = {0}, valid = {0};
    bool ok = check_data(t, t->data, epochs > 1 ? several : NULL, &data, err) &&
              check_data(t, t->valid, "--valid is read before and after training", &valid, err);
    const char *shared = ok ? file_set_find_shared(&valid, &data) : NULL;
    if (shared)
        log_warning("%s is trained on too, so --valid cannot show overfitting (leave it out of the "
                    "training data)",
                    shared);
    file_set_free(&data);
    file_set_free(&valid);
    return ok;
}

/* A file inside --out would make the save fail, after all the training. */
static bool check_scores_path(const arguments *args, error *err) {
    const char *scores = args->flags[FLAG_SCORES], *from = args->flags[FLAG_FROM];
    struct stat facts;
    if (!scores)
        return true;
    if (stat(scores, &facts) == 0 && S_ISREG(facts.st_mode) &&
        is_file_at(args->flags[FLAG_CONFIG], &facts))
        return fail(err, ERROR_USAGE, "--scores would overwrite the config in %s", scores);
    if ((stat(args->flags[FLAG_OUT], &facts) == 0 && lies_in(scores, &facts)) ||
        (from && stat(from, &facts) == 0 && lies_in(scores, &facts)))
        return fail(err, ERROR_USAGE, "--scores: put %s outside the checkpoint's folder", scores);
    return true;
}

static bool check_outputs(const arguments *args, error *err) {
    const char *out = args->flags[FLAG_OUT], *scores = args->flags[FLAG_SCORES];
    struct stat facts;
    if (strcmp(out, "-") == 0 || (scores && strcmp(scores, "-") == 0))
        return fail(err, ERROR_USAGE,
                    "--out and --scores need a path; standard output takes train's report");
    if (args->flags[FLAG_RESUME] && stat(out, &facts) == 0 &&
        is_file_at(args->flags[FLAG_FROM], &facts))
        return fail(err, ERROR_USAGE,
                    "--resume needs an --out other than --from, or it could not tell its own run "
                    "from the one before");
    return check_scores_path(args, err);
}

static bool open_model(training *t, const invocation *run, error *err) {
    const char *const *flags = run->args.flags;
    const char *start = run_folder_holds_run(&t->folder) ? flags[FLAG_OUT] : flags[FLAG_FROM];
    if (!start && !flags[FLAG_CONFIG] && !config_find(run->config, "features"))
        return fail(err, ERROR_USAGE, "train needs -c CONFIG, or --from CKPT");
    t->model = offline_model(run, start, err);
    t->trainer = t->model ? trainer_create(t->model, run->runtime.threads, err) : NULL;
    t->scorer = t->trainer ? scorer_create(t->model, run->runtime.threads, err) : NULL;
    if (t->scorer)
        scorer_use_fp32(t->scorer); /* it chooses the epoch to keep */
    /* Otherwise a signal must not replace a finished checkpoint with half a run. */
    t->can_stop =
        t->scorer && (flags[FLAG_RESUME] || t->model->settings->train.checkpoint_every > 0);
    return t->scorer != NULL;
}

bool command_train(invocation *run, error *err) {
    const char *const *flags = run->args.flags;
    training t = {.data = data_operands(run, 0), .scores_path = flags[FLAG_SCORES]};
    t.valid = t.data;
    t.data.keeps_order = t.scores_path != NULL;
    t.valid.paths = &flags[FLAG_VALID];
    t.valid.count = flags[FLAG_VALID] != NULL;
    bool ok = check_outputs(&run->args, err) && run_begin(run, &t.folder, &t.state, err) &&
              open_model(&t, run, err) && check_inputs(&t, err) &&
              (!team_leads(run->ranks) || checkpoint_check_target(flags[FLAG_OUT], err)) &&
              training_run(&t, err) && invocation_report(run, training_report(&t, err), err);
    run_state_free(&t.state);
    manifest_free(&t.folder.held);
    scorer_destroy(t.scorer);
    trainer_destroy(t.trainer);
    model_close(t.model);
    return ok;
}
