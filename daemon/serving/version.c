#include "daemon/serving/version.h"

#include "base/lmdb/damage.h"
#include "base/log.h"
#include "daemon/serving/device_file.h"
#include "model/placement/cache_size.h"

#include <assert.h>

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

static void open_as_loaded(version *v, model_options options, const version_context *context) {
    path_buffer path = state_folder_loaded_store(context->folder, v->record.file);
    error err;
    if (context->learning.settings->frozen_share == 0 || !path_exists(path.text))
        return;
    options.cache_bytes /= CACHE_TO_FROZEN_CACHE;
    v->as_loaded = model_open(store_open_unless_noted(path.text, &err), options, &err);
    if (!v->as_loaded)
        log_warning("%s will not be compared with its checkpoint: %s", v->record.name, err.message);
}

static bool equip_workers(version *v, const version_context *context, error *err) {
    for (desk *own = v->desks; own < v->desks + v->desk_count; own++) {
        own->examples = batch_empty(v->model->settings);
        own->encoder = encoder_create(v->model->settings, context->observer, err);
        if (!own->encoder)
            return false;
    }
    v->lanes = lanes_create(v->model, placement_lanes(context->placement, v->model->device),
                            v->desk_count - DESK_FIRST_WORKER, err);
    return v->lanes != NULL;
}

/* Takes over the model, which is NULL after a failure. */
static version *version_of(model *m, version_record record, const version_context *context,
                           error *err) {
    unsigned desks = desk_of_http_worker(context, context->workers);
    version *v = m ? memory_zeroed(1, sizeof *v + desks * sizeof(desk), err) : NULL;
    if (!v) {
        model_close(m);
        return NULL;
    }
    v->record = record;
    v->model = m;
    v->desk_count = desks;
    if (equip_workers(v, context, err))
        return v;
    version_close(v);
    return NULL;
}

/* The check has read the model by then, so a first version that a card cannot open is no fault of
 * its store. */
static version *open_to_score(row_store *store, version_record record,
                              const version_context *context, const row_remote *rest,
                              model_options *options, error *err) {
    placement *p = context->placement;
    bool is_first = !p->device;
    if (!store || !placement_admit(p, store, options, err)) {
        row_store_close(store);
        return NULL;
    }
    if (p->has_new_verdict)
        device_file_save(context->folder, &p->verdict);
    p->has_new_verdict = false;
    version *v = version_of(model_open_partial(store, *options, rest, err), record, context, err);
    p->has_no_device = !v && is_first && p->card;
    return v;
}

version *version_open_to_score(row_store *store, version_record record,
                               const version_context *context, const row_remote *rest, error *err) {
    model_options options;
    return open_to_score(store, record, context, rest, &options, err);
}

version *version_open(row_store *store, version_record record, const version_context *context,
                      error *err) {
    assert(context->learning.journal && context->learning.writer);
    model_options options = {0};
    version *v = open_to_score(store, record, context, NULL, &options, err);
    if (!v)
        return NULL;
    open_as_loaded(v, options, context);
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
    lanes_destroy(v->lanes);
    for (unsigned i = 0; i < v->desk_count; i++) {
        encoder_destroy(v->desks[i].encoder);
        batch_free(&v->desks[i].examples);
    }
    model_close(v->as_loaded);
    model_close(v->model);
    free(v);
}
