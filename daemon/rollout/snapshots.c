#include "daemon/rollout/snapshots.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/threads/chore.h"
#include "daemon/rollout/forgotten_copy.h"
#include "daemon/rollout/rollout.h"

#include <errno.h>
#include <math.h>
#include <sys/statvfs.h>

/* Once a snapshot is due, this is how soon a change is noticed, and a failure first retried. */
#define LOOK_SECONDS 1.0
#define LONGEST_RETRY_SECONDS 300.0

struct snapshots {
    control *control;
    snapshot_hooks hooks;
    snapshot_folder folder;
    double period;
    size_t kept;
    chore chore;
    problem problem;

    /* Of the chore's turns alone. */
    bool has_looked, must_prune;
    double due_at, retry_seconds;

    pthread_mutex_t lock; /* the turns hold it to write these, and all others to read them */
    snapshot newest;
    uint64_t taken, failures;
};

static void set_newest(snapshots *all, const snapshot *newest, bool is_just_taken) {
    pthread_mutex_lock(&all->lock);
    all->newest = *newest;
    all->taken += is_just_taken;
    pthread_mutex_unlock(&all->lock);
}

/* The period runs from the newest snapshot, not from the start, so restarts cannot put it off. */
static bool look_at_folder(snapshots *all, error *err) {
    if (all->has_looked && path_exists(snapshot_folder_path(&all->folder, &all->newest).text))
        return true;
    snapshot newest;
    if (!snapshot_folder_clear_scratch(&all->folder, err) ||
        !snapshot_folder_newest(&all->folder, &newest, err))
        return false;
    set_newest(all, &newest, false);
    double age = ((double)clock_wall_ms() - (double)newest.time) / 1000;
    all->due_at = newest.name[0] && age >= 0 ? clock_seconds() + all->period - age : 0;
    all->has_looked = true;
    return true;
}

/* What a snapshot would hold now. The place in the journal does not count as a change, since it
 * also moves past steps that are skipped. */
static snapshot state_now(served_model *s) {
    pthread_mutex_lock(&s->state_lock);
    progress learned = learning_report(s->current->learning).learned;
    snapshot now = {.time = clock_wall_ms(),
                    .step = learned.step,
                    .rows = learned.rows,
                    .serial = s->state.record.serial};
    pthread_mutex_unlock(&s->state_lock);
    return now;
}

/* In a fleet, a takeover from an earlier version's snapshot would undo a load, and one from a
 * deposed learner's would undo its successor's work. */
static bool is_wanted(const snapshots *all) {
    served_model *s = all->control->served;
    bool is_due = clock_seconds() >= all->due_at;
    if (all->hooks.may_save ? !all->hooks.may_save(all->hooks.context) : !is_due)
        return false;
    snapshot now = state_now(s);
    const snapshot *last = &all->newest;
    return !last->name[0] || now.serial != last->serial ||
           (is_due && (now.step != last->step || now.rows != last->rows));
}

/* A save that ran out of room would first fill the disk, and the journal may be on the same one. */
static bool check_room(const snapshots *all, uint64_t rows, error *err) {
    enum { ROW_EXTRA_BYTES = 16 };
    const model *m = all->control->served->current->model;
    uint64_t row_bytes = row_store_shape(m->store).floats * sizeof(float) + ROW_EXTRA_BYTES;
    uint64_t bytes = rows * row_bytes + m->network->floats * sizeof(float);
    uint64_t needed = bytes + bytes / 4;
    struct statvfs disk;
    const char *folder = all->folder.path.text;
    if (statvfs(folder, &disk) != 0 || disk.f_blocks == 0 ||
        (uint64_t)disk.f_bavail * disk.f_frsize >= needed)
        return true;
    errno = ENOSPC;
    return fail_errno(err, "%s: a snapshot needs %zu MiB free", folder, divide_up(needed, 1 << 20));
}

bool snapshots_copy_forgotten(snapshots *all, error *err) {
    return forgotten_copy_write(all->control->served, all->folder.path.text, err);
}

/* The folder may be new, or have missed a forget, so the list is copied each time. */
static bool save_snapshot(snapshots *all, snapshot *s, error *err) {
    if (!folder_create(all->folder.path.text, err) ||
        !snapshot_folder_clear_scratch(&all->folder, err) || !check_room(all, s->rows, err) ||
        !snapshots_copy_forgotten(all, err))
        return false;
    const snapshot_hooks *hooks = &all->hooks;
    path_buffer scratch = snapshot_folder_scratch(&all->folder);
    json_t *saved = rollout_write(all->control, scratch.text, err);
    bool ok = saved && json_take_count(saved, "step", &s->step, err) &&
              json_take_count(saved, "rows", &s->rows, err) &&
              (!hooks->complete || hooks->complete(hooks->context, scratch.text, err)) &&
              snapshot_folder_publish(&all->folder, s, err);
    json_decref(saved);
    if (ok && hooks->note_published)
        hooks->note_published(hooks->context);
    return ok;
}

static bool take(void *context, error *err) {
    snapshots *all = context;
    double began = clock_seconds();
    snapshot s = state_now(all->control->served);
    if (!save_snapshot(all, &s, err))
        return false;
    log_info("the newest snapshot is %s", snapshot_folder_path(&all->folder, &s).text);
    set_newest(all, &s, true);
    all->due_at = began + all->period;
    all->must_prune = true;
    return true;
}

static bool prune(void *context, error *err) {
    snapshots *all = context;
    all->must_prune = !snapshot_folder_prune(&all->folder, &all->newest, all->kept, err);
    return !all->must_prune;
}

/* Pruning queues up anew, so that a load which came during the save still finds its snapshot. */
static bool do_what_is_due(snapshots *all, error *err) {
    return look_at_folder(all, err) &&
           (!is_wanted(all) || control_run(all->control, take, all, err)) &&
           (!all->must_prune || control_run(all->control, prune, all, err));
}

static double turn(void *context) {
    snapshots *all = context;
    error err;
    bool ok = do_what_is_due(all, &err);
    pthread_mutex_lock(&all->lock);
    all->failures += !ok;
    pthread_mutex_unlock(&all->lock);
    problem_note(&all->problem, ok ? NULL : &err);
    all->retry_seconds =
        ok ? 0 : fmin(fmax(2 * all->retry_seconds, LOOK_SECONDS), LONGEST_RETRY_SECONDS);
    double until_due = all->hooks.may_save ? 0 : all->due_at - clock_seconds();
    return fmin(all->period, !ok ? all->retry_seconds : until_due > 0 ? until_due : LOOK_SECONDS);
}

snapshots *snapshots_create(control *c, const rollout_settings *settings, snapshot_hooks hooks,
                            error *err) {
    snapshots *all = memory_zeroed(1, sizeof *all, err);
    if (!all)
        return NULL;
    all->control = c;
    all->hooks = hooks;
    all->period = (double)settings->snapshot_every / 1000;
    all->kept = settings->snapshots_kept;
    problem_init(&all->problem, "taking snapshots");
    pthread_mutex_init(&all->lock, NULL);
    if (snapshot_folder_init(&all->folder, &c->served->state, settings->snapshot_folder, err))
        return all;
    snapshots_destroy(all);
    return NULL;
}

bool snapshots_start(snapshots *all, error *err) {
    return chore_start(&all->chore, "clickd-snapshot", turn, all, err);
}

void snapshots_stop(snapshots *all) {
    if (all)
        chore_stop(&all->chore);
}

void snapshots_destroy(snapshots *all) {
    if (!all)
        return;
    problem_destroy(&all->problem);
    pthread_mutex_destroy(&all->lock);
    free(all);
}

snapshots_status snapshots_report(snapshots *all) {
    pthread_mutex_lock(&all->lock);
    snapshots_status status = {all->newest, snapshot_folder_path(&all->folder, &all->newest),
                               all->taken, all->failures};
    pthread_mutex_unlock(&all->lock);
    return status;
}

problem *snapshots_problem(snapshots *all) {
    return &all->problem;
}
