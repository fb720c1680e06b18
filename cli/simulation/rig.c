#include "cli/simulation/rig.h"

#include "model/store/stored_model.h"

bool rig_open(rig *r, rig_options options, error *err) {
    *r = (rig){0};
    model_settings *settings =
        model_settings_of_config(span_of(options.config), "built-in config", err);
    row_store *store = settings ? stored_model_create_untrained(NULL, settings, err) : NULL;
    model_settings_free(settings);
    r->model = model_open(
        store, (model_options){options.device, options.cache_bytes, options.precision}, err);
    r->trainer = r->model ? trainer_create(r->model, 1, err) : NULL;
    r->scorer = r->trainer ? scorer_create(r->model, 1, err) : NULL;
    return r->scorer &&
           simulator_open(&r->traffic, r->model->settings, options.ids_per_feature, err);
}

void rig_close(rig *r) {
    simulator_close(&r->traffic);
    scorer_destroy(r->scorer);
    trainer_destroy(r->trainer);
    model_close(r->model);
}

bool rig_learn(rig *r, const float **scores, error *err) {
    step_result result;
    if (!trainer_commit_if_due(r->trainer, err) ||
        !trainer_step(r->trainer, &r->traffic.examples, 0, &result, err))
        return false;
    *scores = result.scores;
    return result.is_finite || fail(err, ERROR_FAILED, "a training step's results were not finite");
}
