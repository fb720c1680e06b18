/* train: checks the command line, and hands the run to cli/runs. */
#include "cli/commands/commands.h"
#include "cli/offline/outputs.h"
#include "cli/readers/formats/data_file.h"
#include "cli/runs/train_run.h"

#include <sys/stat.h>

#define LEAST_SAMPLE_RATE 1e-6

/* `why_again` says why the data will be read more than once, if it will. */
static bool check_rereading(const file_set *set, const char *why_again, error *err) {
    for (size_t i = 0; why_again && i < set->files.count; i++) {
        const char *path = set->files.items[i].path;
        struct stat facts;
        if (is_standard_input(path) || (stat(path, &facts) == 0 && S_ISFIFO(facts.st_mode)))
            return fail(err, ERROR_USAGE, "%s can be read only once, but %s", name_of_path(path),
                        why_again);
    }
    return true;
}

static bool check_data(const arguments *args, path_list data, const char *why_again, file_set *set,
                       error *err) {
    return file_set_gather(set, data.paths, data.count, err) &&
           check_rereading(set, why_again, err) &&
           output_spares_data(args, FLAG_SCORES, data.paths, data.count, set, err) &&
           output_spares_data(args, FLAG_OUT, data.paths, data.count, set, err);
}

static bool check_inputs(const arguments *args, const train_run *t, error *err) {
    uint32_t epochs = t->model->settings->train.epochs;
    char several[32];
    snprintf(several, sizeof several, "train.epochs is %u", epochs);
    if (t->scores_path && t->model->settings->data.count)
        return fail(
            err, ERROR_USAGE,
            "--scores has a line for each data row, but data.count mixes their examples; use "
            "`clickd predict`");
    file_set data = {0}, valid = {0};
    bool ok = check_data(args, t->data, epochs > 1 ? several : NULL, &data, err) &&
              check_data(args, t->valid, "--valid is read before and after training", &valid, err);
    const char *shared = ok ? file_set_find_shared(&valid, &data) : NULL;
    if (shared)
        ok = fail(err, ERROR_USAGE,
                  "%s is in the training data too, so --valid could not show overfitting; leave it "
                  "out of one of them",
                  shared);
    file_set_free(&data);
    file_set_free(&valid);
    return ok;
}

static bool check_outputs(const arguments *args, error *err) {
    const char *out = args->flags[FLAG_OUT], *scores = args->flags[FLAG_SCORES];
    if (strcmp(out, "-") == 0 || (scores && strcmp(scores, "-") == 0))
        return fail(err, ERROR_USAGE,
                    "--out and --scores need a path; standard output takes train's report");
    return output_spares_config(args, FLAG_SCORES, err) &&
           output_spares_checkpoint(args, FLAG_SCORES, out, err) &&
           output_spares_checkpoint(args, FLAG_SCORES, args->flags[FLAG_FROM], err);
}

/* Fails before the training, not after it. */
static bool check_targets(const train_run *t, error *err) {
    return !team_leads(t->data.ranks) ||
           ((!t->scores_path || scores_file_check(t->scores_path, err)) &&
            run_folder_check_targets(&t->folder, err));
}

static bool open_model(train_run *t, const invocation *run, error *err) {
    const char *const *flags = run->args.flags;
    const char *start = run_folder_holds_run(&t->folder) ? t->folder.path : flags[FLAG_FROM];
    if (!start && !flags[FLAG_CONFIG] && !config_find(run->config, "features"))
        return fail(err, ERROR_USAGE, "train needs -c CONFIG, or --from CKPT");
    device_choice earlier = t->state.is_on_card ? DEVICE_CUDA : DEVICE_CPU;
    t->model = offline_model(run, start, TO_TRAIN,
                             run_folder_holds_run(&t->folder) ? earlier : DEVICE_AUTO, err);
    t->state.is_on_card = t->model && !t->model->device->shares_host_memory;
    t->trainer = t->model ? trainer_create(t->model, run->runtime.threads, err) : NULL;
    t->scorer = t->trainer ? scorer_create(t->model, run->runtime.threads, err) : NULL;
    if (t->scorer)
        scorer_use_fp32(t->scorer); /* it chooses the epoch to keep */
    t->can_stop =
        t->scorer && (flags[FLAG_RESUME] || t->model->settings->train.checkpoint_every > 0);
    return t->scorer != NULL;
}

/* A config's rate is that of the files which it trains on. A checkpoint's was that of others. */
static void choose_data_rate(train_run *t, const invocation *run) {
    double rate = t->model->settings->data.negative_sample_rate;
    bool *is_unstated = &t->state.rate_is_unstated;
    *is_unstated =
        !sampling_is_configured(run) && (*is_unstated || !run_folder_holds_run(&t->folder));
    t->data.sampling =
        *is_unstated ? sampling_unstated(rate, RATE_BY_SET) : (file_sampling){.rate = rate};
}

static bool choose_valid_rate(train_run *t, const char *given, const manifest *from, error *err) {
    file_sampling *chosen = &t->valid.sampling;
    double trained = t->data.sampling.rate;
    if (given) {
        char *end;
        chosen->rate = strtod(given, &end);
        if (*end || !(chosen->rate >= LEAST_SAMPLE_RATE && chosen->rate <= 1))
            return fail(err, ERROR_USAGE, "--valid-sample-rate %s: give a share from %g to 1",
                        span_printable(span_of(given)).text, LEAST_SAMPLE_RATE);
    } else if (run_folder_holds_run(&t->folder)) {
        chosen->rate = t->state.valid_rate > 0 ? t->state.valid_rate : trained;
    } else {
        double stored = from->settings ? from->settings->data.negative_sample_rate : 1;
        *chosen = sampling_unstated(trained < 1 ? trained : stored, "--valid-sample-rate=");
    }
    t->state.valid_rate = chosen->rate;
    return true;
}

/* Joins or begins the run, and settles how its data is read. */
static bool prepare(train_run *t, const invocation *run, error *err) {
    const char *const *flags = run->args.flags;
    manifest from = {0};
    bool ok = (!flags[FLAG_FROM] || manifest_read(&from, flags[FLAG_FROM], err)) &&
              run_begin(run, &from, &t->folder, &t->state, err) && open_model(t, run, err);
    if (ok)
        choose_data_rate(t, run);
    ok = ok && choose_valid_rate(t, flags[FLAG_VALID_SAMPLE_RATE], &from, err);
    t->folder.threads = run->runtime.threads;
    t->data.learned_until = t->state.from_since;
    t->data.learned_place = from.progress.position;
    manifest_free(&from);
    return ok;
}

bool command_train(invocation *run, error *err) {
    const char *const *flags = run->args.flags;
    train_run t = {.data = data_operands(run, 0), .scores_path = flags[FLAG_SCORES]};
    t.trusts_order = config_find(config_find(run->config, "train"), "shuffle") != NULL;
    t.valid = t.data;
    t.valid.is_only_scored = true;
    t.data.keeps_order = t.scores_path != NULL;
    t.valid.paths = run->args.valid_paths;
    t.valid.count = run->args.valid_count;
    bool ok = check_outputs(&run->args, err) && prepare(&t, run, err) &&
              check_inputs(&run->args, &t, err) && check_targets(&t, err) &&
              train_run_complete(&t, err) &&
              invocation_report(run, train_run_summary(&t, err), err);
    run_state_free(&t.state);
    manifest_free(&t.folder.held);
    scorer_destroy(t.scorer);
    trainer_destroy(t.trainer);
    model_close(t.model);
    return ok;
}
