#include "cli/offline/inputs.h"

#include "base/log.h"
#include "cli/common/ticker.h"
#include "model/checkpoint/checkpoint.h"
#include "model/store/stored_model.h"

static row_store *store_of_checkpoint(const invocation *run, const char *path, error *err) {
    manifest m;
    /* New features have no weights, so only a run that learns can use them. */
    feature_leeway leeway = run->args.flags[FLAG_FROM] ? MORE_FEATURES : SAME_FEATURES;
    model_settings *settings =
        manifest_read(&m, path, err) ? manifest_settings_under(&m, run->config, leeway, err) : NULL;
    ticker waiting;
    ticker_start(&waiting, "loading", path);
    row_store *store = NULL;
    if (settings && team_agree(run->ranks, hash_bytes(m.digest.text, strlen(m.digest.text)),
                               "the checkpoint that they see", err))
        store = checkpoint_load_share(path, &m, settings, run->ranks, err);
    ticker_stop(&waiting);
    model_settings_free(settings);
    manifest_free(&m);
    return store;
}

static row_store *untrained_store(const invocation *run, error *err) {
    model_settings *settings = model_settings_bind(run->config, err);
    row_store *store = settings ? stored_model_create_untrained(NULL, settings, err) : NULL;
    if (store)
        row_store_set_team(store, run->ranks);
    model_settings_free(settings);
    return store;
}

model *offline_model(const invocation *run, const char *checkpoint, placement_purpose purpose,
                     device_choice earlier, error *err) {
    row_store *store =
        checkpoint ? store_of_checkpoint(run, checkpoint, err) : untrained_store(run, err);
    placement place = {&run->runtime, purpose, run->ranks, .verdict.winner = earlier};
    log_set_quiet(false); /* each rank tells of its own device */
    model *m = placement_open_model(&place, store, err);
    log_set_quiet(!team_leads(run->ranks));
    const char *json = m ? m->settings->json : NULL;
    if (!m || team_agree(run->ranks, hash_at(hash_bytes(json, strlen(json)), m->pool.precision),
                         "their settings", err))
        return m;
    model_close(m);
    return NULL;
}

path_list data_operands(const invocation *run, size_t first) {
    const arguments *args = &run->args;
    return (path_list){.paths = args->operands + first,
                       .count = args->operand_count - first,
                       .skip_bad_rows = args->flags[FLAG_SKIP_BAD_ROWS] != NULL,
                       .group = args->flags[FLAG_GROUP],
                       .ranks = run->ranks};
}

bool fail_without_examples(uint64_t examples_read, const char *purpose, error *err) {
    return fail(err, ERROR_INVALID,
                "the data has no examples%s, so there is nothing to %s (check the step that wrote "
                "it)",
                examples_read > 0 ? " with a weight above 0" : "", purpose);
}
