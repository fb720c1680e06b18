#include "daemon/rollout/automation.h"

#include "base/clock.h"
#include "base/time_text.h"

#include <math.h>

/* Each is NULL unless it is asked for. */
struct automation {
    snapshots *snapshots;
    watcher *watcher;
};

automation *automation_create(control *c, const rollout_settings *settings, snapshot_hooks hooks,
                              error *err) {
    automation *a = memory_zeroed(1, sizeof *a, err);
    bool ok = a != NULL;
    if (ok && settings->snapshot_every) {
        a->snapshots = snapshots_create(c, settings, hooks, err);
        ok = a->snapshots || fail_at(err, "rollout.snapshot_folder");
    }
    if (ok && settings->watch) {
        a->watcher = watcher_create(c, settings, err);
        ok = a->watcher || fail_at(err, "rollout.watch");
    }
    if (ok)
        return a;
    automation_destroy(a);
    return NULL;
}

bool automation_start(automation *a, error *err) {
    return (!a->snapshots || snapshots_start(a->snapshots, err)) &&
           (!a->watcher || watcher_start(a->watcher, err));
}

void automation_stop(automation *a) {
    if (!a)
        return;
    snapshots_stop(a->snapshots);
    watcher_stop(a->watcher);
}

void automation_destroy(automation *a) {
    if (!a)
        return;
    snapshots_destroy(a->snapshots);
    watcher_destroy(a->watcher);
    free(a);
}

bool automation_copy_forgotten(automation *a, error *err) {
    return !a->snapshots || snapshots_copy_forgotten(a->snapshots, err);
}

/* A failure is counted before it becomes a problem, so its count is read after. */
size_t automation_report(automation *a, automation_status *status, error *problems) {
    size_t count = 0;
    count += a->snapshots && problem_describe(snapshots_problem(a->snapshots), problems + count);
    status->saved = a->snapshots ? snapshots_report(a->snapshots) : (snapshots_status){0};
    status->watched = a->watcher ? watcher_report(a->watcher) : (watcher_status){0};
    count += a->watcher && problem_describe(watcher_problem(a->watcher), problems + count);
    if (status->watched.has_refused)
        problems[count++] = status->watched.refused;
    return count;
}

static double age_of(const snapshot *s) {
    return fmax(0, (double)clock_wall_ms() - (double)s->time) / 1000;
}

static json_t *newest_to_json(const snapshots_status *status) {
    const snapshot *s = &status->newest;
    if (!s->name[0])
        return json_null();
    return json_pack("{so sI ss sf}", "path", json_any_string(status->path.text), "step",
                     (json_int_t)s->step, "time", time_format(s->time).text, "age_seconds",
                     age_of(s));
}

json_t *automation_to_json(const automation_status *status) {
    const snapshots_status *saved = &status->saved;
    const watcher_status *watched = &status->watched;
    return json_pack("{so sI sI sI sI}", "snapshot", newest_to_json(saved), "snapshots_taken",
                     (json_int_t)saved->taken, "snapshot_failures", (json_int_t)saved->failures,
                     "watch_loads", (json_int_t)watched->loads, "watch_refusals",
                     (json_int_t)watched->refusals);
}

static void write_newest(const snapshots_status *status, exposition *out) {
    const snapshot *s = &status->newest;
    exposition_family(out, "clickd_snapshot_info", "gauge", "The newest snapshot. Always 1.");
    exposition_sample(out, "", LABELS({"path", status->path.text}), 1);
    exposition_gauge(out, "clickd_snapshot_step", "The newest snapshot's step.", (double)s->step);
    exposition_gauge(out, "clickd_snapshot_age_seconds", "The time since it was taken.", age_of(s));
}

void automation_write_metrics(const automation_status *status, exposition *out) {
    const snapshots_status *saved = &status->saved;
    const watcher_status *watched = &status->watched;
    if (saved->newest.name[0])
        write_newest(saved, out);
    exposition_counter(out, "clickd_snapshots_taken_total", "Snapshots written.", saved->taken);
    exposition_counter(out, "clickd_snapshot_failures_total",
                       "Failed tries to write a snapshot, or to remove old ones.", saved->failures);
    exposition_counter(out, "clickd_watch_loads_total",
                       "Checkpoints loaded from the watched folder.", watched->loads);
    exposition_counter(out, "clickd_watch_refusals_total",
                       "Checkpoints in the watched folder that were refused.", watched->refusals);
}
