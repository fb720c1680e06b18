/* --valid: measuring each epoch on other data, and remembering the best. */
#include "base/log.h"
#include "cli/offline/scores.h"
#include "cli/runs/train_run.h"
#include "model/metrics/meter.h"

#include <inttypes.h>

bool validation_check(path_list data, const model_settings *settings, fingerprint *print,
                      error *err) {
    data_survey survey;
    if (!data_survey_take(data, settings, false, &survey, err))
        return false;
    if (!survey.has_weight)
        return fail(err, ERROR_INVALID,
                    "--valid %s has no examples%s, so it cannot tell the best epoch", data.paths[0],
                    survey.print.examples > 0 ? " with a weight above 0" : "");
    *print = survey.print;
    return true;
}

static bool measure(path_list data, const model_settings *settings, scorer *s, quality *measured,
                    error *err) {
    example_source source;
    quality_meter meter = {0};
    const float *scores;
    bool ok = source_open(&source, data, settings, true, "validating", err);
    source.quiet = true;
    while (ok && (ok = score_next_block(s, &source, &scores, err)) && scores)
        ok = quality_meter_add(&meter, &source.examples, scores, err) && no_stop_signal(err);
    source_close(&source);
    ok = ok && quality_meter_read(&meter, measured, err);
    quality_meter_free(&meter);
    return ok;
}

bool validation_measure(path_list data, const model_settings *settings, scorer *s, run_state *state,
                        error *err) {
    quality q;
    uint64_t number = state->place.epochs + 1;
    if (!measure(data, settings, s, &q, err))
        return false;
    if (q.examples != state->valid.examples)
        return fail(err, ERROR_INVALID, "--valid %s has changed since the run began",
                    data.paths[0]);
    bool is_best = state->best_epoch == 0 || q.logloss < state->best_logloss;
    char auc[24] = "";
    if (!isnan(q.auc))
        snprintf(auc, sizeof auc, ", AUC %.5f", q.auc);
    log_info("epoch %" PRIu64 ": validation logloss %.6f%s%s", number, q.logloss, auc,
             is_best ? " (the best so far)" : "");
    if (!is_best)
        return true;
    json_decref(state->best);
    state->best = quality_to_json(q);
    state->best_epoch = number;
    state->best_logloss = q.logloss;
    return state->best != NULL;
}

void validation_log_outcome(const run_state *state, const train_settings *train) {
    if (state->place.epochs < train->epochs)
        log_info("stopped early after epoch %" PRIu64 " of %u (train.patience is %u)",
                 state->place.epochs, train->epochs, train->patience);
    log_info("kept epoch %" PRIu64 ", whose validation logloss of %.6f was the best",
             state->best_epoch, state->best_logloss);
}

json_t *validation_report(const run_state *state, const train_settings *train) {
    return json_pack("{sI sI sb sO}", "epochs", (json_int_t)state->place.epochs, "best_epoch",
                     (json_int_t)state->best_epoch, "stopped_early",
                     state->place.epochs < train->epochs, "valid", state->best);
}
