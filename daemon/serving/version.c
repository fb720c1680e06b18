#include "daemon/serving/version.h"

#include "base/lmdb/damage.h"
#include "base/log.h"

#include <assert.h>

enum { CACHE_TO_FROZEN_CACHE = 8 };

row_store *store_open_unless_noted(const char *path, error *err) {
    return damage_check_note(path, err) ? row_store_open(path, err) : NULL;
}

bool store_verify(row_store *store, error *err) {
    scrub_place place = {0};
    for (bool ended = false; !ended;)
        if (!row_store_scrub(store, &place, &ended, err))
            return false;
    return true;
}

void version_keep_as_loaded(version_record record, const version_context *context) {
    error err;
    if (context->learning.settings->frozen_share > 0 &&
        !file_copy(state_folder_store(context->folder, record.file).text,
                   state_folder_loaded_store(context->folder, record.file).text, &err))
        log_warning("%s will not be compared with its checkpoint: %s", record.name, err.message);
}

static void open_as_loaded(version *v, const version_context *context) {
    path_buffer path = state_folder_loaded_store(context->folder, v->record.file);
    error err;
    if (context->learning.settings->frozen_share == 0 || !path_exists(path.text))
        return;
    model_options options = {context->device, context->cache_bytes / CACHE_TO_FROZEN_CACHE,
                             context->precision};
    v->as_loaded = model_open(store_open_unless_noted(path.text, &err), options, &err);
    if (!v->as_loaded)
        log_warning("%s will not be compared with its checkpoint: %s", v->record.name, err.message);
}

static bool open_lane(version *v, unsigned number, const version_context *context, error *err) {
    lane *own = &v->lanes[number];
    own->examples = batch_empty(v->model->settings);
    own->encoder = encoder_create(v->model->settings, context->observer, err);
    bool scores = scores_on_dispatcher(context->device) ? number == LANE_DISPATCHER
                                                        : number >= LANE_FIRST_WORKER;
    if (scores && own->encoder)
        own->scorer = scorer_create(v->model, 1, err);
    if (own->scorer)
        own->counts = feature_counts_create(v->model->settings, err);
    return own->encoder && (own->counts || !scores);
}

version *version_open_to_score(row_store *store, version_record record,
                               const version_context *context, const row_remote *rest, error *err) {
    model_options options = {context->device, context->cache_bytes, context->precision};
    model *m = model_open_partial(store, options, rest, err);
    unsigned lanes = lane_of_http_worker(context, context->workers);
    version *v = m ? memory_zeroed(1, sizeof *v + lanes * sizeof(lane), err) : NULL;
    if (!v) {
        model_close(m);
        return NULL;
    }
    v->record = record;
    v->model = m;
    v->lane_count = lanes;
    for (unsigned i = 0; i < lanes; i++) {
        if (!open_lane(v, i, context, err)) {
            version_close(v);
            return NULL;
        }
    }
    return v;
}

version *version_open(row_store *store, version_record record, const version_context *context,
                      error *err) {
    assert(context->learning.journal && context->learning.writer);
    version *v = version_open_to_score(store, record, context, NULL, err);
    if (!v)
        return NULL;
    open_as_loaded(v, context);
    v->learning = learning_create(v->model, v->as_loaded, &context->learning, err);
    if (v->learning)
        return v;
    version_close(v);
    return NULL;
}

void version_close(version *v) {
    if (!v)
        return;
    assert(v->users == 0);
    learning_destroy(v->learning);
    for (unsigned i = 0; i < v->lane_count; i++) {
        free(v->lanes[i].counts);
        scorer_destroy(v->lanes[i].scorer);
        encoder_destroy(v->lanes[i].encoder);
        batch_free(&v->lanes[i].examples);
    }
    model_close(v->as_loaded);
    model_close(v->model);
    free(v);
}
