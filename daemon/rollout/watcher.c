#include "daemon/rollout/watcher.h"

#include "base/log.h"
#include "base/threads/chore.h"
#include "daemon/rollout/rollout.h"
#include "daemon/rollout/watch_choice.h"

#include <math.h>

/* How soon a checkpoint that looks whole gets its second look. */
#define SETTLE_SECONDS 1.0

/* `watch_patience: auto` is this many looks, and at least this many seconds. */
#define PATIENT_LOOKS 6
#define LEAST_PATIENCE_SECONDS 3.0

struct watcher {
    control *control;
    const rollout_settings *settings;
    chore chore;
    problem problem;
    watch watch; /* of the chore's turns alone, as is `loads` */
    uint64_t loads;
    pthread_mutex_t lock; /* guards the status */
    watcher_status status;
};

static bool load(watcher *w, const char *path, error *err) {
    config_node no_changes = {.kind = NODE_MAP, .place = "rollout.watch"};
    load_options options = {&no_changes, .catch_up = rollout_settings_catch_up(w->settings),
                            .unattended = true};
    json_t *report = rollout_load(w->control, path, &options, err);
    bool ok = report != NULL;
    json_decref(report);
    return ok;
}

/* Notes a candidate that is serving already: an operator may have loaded it, or we did just before
 * a crash. A second load would only lose what has been learned since. */
static bool note_serving(watcher *w, error *err) {
    version *v = serving_acquire(w->control->served);
    const candidate *c = watch_find(&w->watch, v->record.source);
    serving_release(w->control->served, v);
    return !c || watch_note_loaded(&w->watch, c, err);
}

/* The wait for the control thread may have been long, so this chooses anew. The memory is saved
 * here, before a rollback can come. */
static bool load_choice(void *context, error *err) {
    watcher *w = context;
    if (!note_serving(w, err))
        return false;
    const candidate *c = watch_choose(&w->watch);
    if (!c || candidate_has_changed(&w->watch.folder, c))
        return true;
    path_buffer path = candidate_path(&w->watch.folder, c);
    log_info("loading %s, which is new in the watched folder", path.text);
    error failure;
    if (load(w, path.text, &failure)) {
        w->loads++;
        return watch_note_loaded(&w->watch, c, err) && watch_memory_save(&w->watch.memory, err);
    }
    if (!candidate_has_changed(&w->watch.folder, c))
        watch_note_failed(&w->watch, c, &failure);
    return true;
}

static bool look_and_load(watcher *w, error *err) {
    return watch_look(&w->watch, err) && note_serving(w, err) &&
           (!watch_choose(&w->watch) || control_run(w->control, load_choice, w, err)) &&
           watch_judge_faults(&w->watch, err);
}

/* `failure` is NULL after a look that went well. */
static void conclude(watcher *w, const error *failure) {
    error unsaved;
    bool saved = watch_memory_save(&w->watch.memory, &unsaved);
    problem_note(&w->problem, failure ? failure : saved ? NULL : &unsaved);
    watcher_status status = {.loads = w->loads, .refusals = w->watch.refusals};
    status.has_refused = watch_describe_refusal(&w->watch, &status.refused);
    pthread_mutex_lock(&w->lock);
    w->status = status;
    pthread_mutex_unlock(&w->lock);
}

static double period_of(const watcher *w) {
    return (double)w->settings->watch_every / 1000;
}

static double turn(void *context) {
    watcher *w = context;
    error err;
    conclude(w, look_and_load(w, &err) ? NULL : &err);
    return watch_is_settling(&w->watch) ? fmin(period_of(w), SETTLE_SECONDS) : period_of(w);
}

watcher *watcher_create(control *c, const rollout_settings *settings, error *err) {
    watcher *w = memory_zeroed(1, sizeof *w, err);
    if (!w)
        return NULL;
    w->control = c;
    w->settings = settings;
    w->watch.patience = settings->watch_patience
                            ? (double)settings->watch_patience / 1000
                            : fmax(PATIENT_LOOKS * period_of(w), LEAST_PATIENCE_SECONDS);
    problem_init(&w->problem, "watching for checkpoints");
    pthread_mutex_init(&w->lock, NULL);
    if (!watched_folder_init(&w->watch.folder, settings->watch, c->served->state.record.journal,
                             err) ||
        !watch_memory_read(&w->watch.memory, c->served->state.path.text, w->watch.folder.path.text,
                           err)) {
        watcher_destroy(w);
        return NULL;
    }
    error failure;
    if (!w->watch.memory.has_begun)
        conclude(w, watch_look(&w->watch, &failure) ? NULL : &failure);
    return w;
}

bool watcher_start(watcher *w, error *err) {
    return chore_start(&w->chore, "clickd-watch", turn, w, err);
}

void watcher_stop(watcher *w) {
    if (w)
        chore_stop(&w->chore);
}

void watcher_destroy(watcher *w) {
    if (!w)
        return;
    watch_memory_free(&w->watch.memory);
    free(w->watch.folder.found.items);
    problem_destroy(&w->problem);
    pthread_mutex_destroy(&w->lock);
    free(w);
}

watcher_status watcher_report(watcher *w) {
    pthread_mutex_lock(&w->lock);
    watcher_status status = w->status;
    pthread_mutex_unlock(&w->lock);
    return status;
}

problem *watcher_problem(watcher *w) {
    return &w->problem;
}
