#include "daemon/versions/automation.h"

#include "base/clock.h"
#include "base/time_text.h"
#include "daemon/versions/snapshots.h"
#include "daemon/versions/watcher.h"

#include <math.h>

/* Each is NULL unless it is asked for. */
struct automation {
    snapshots *snapshots;
    watcher *watcher;
};

automation *automation_create(service *s, const rollout_settings *settings, error *err) {
    automation *a = memory_zeroed(1, sizeof *a, err);
    bool ok = a != NULL;
    if (ok && settings->snapshot_every) {
        a->snapshots = snapshots_create(s, settings, err);
        ok = a->snapshots || fail_at(err, "rollout.snapshot_folder");
    }
    if (ok && settings->watch) {
        a->watcher = watcher_create(s, settings, err);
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

static snapshots_status status_of_snapshots(automation *a) {
    return a->snapshots ? snapshots_report(a->snapshots) : (snapshots_status){0};
}

static watcher_status status_of_watcher(automation *a) {
    return a->watcher ? watcher_report(a->watcher) : (watcher_status){0};
}

size_t automation_describe_problems(automation *a, error *out) {
    size_t count = 0;
    count += a->snapshots && problem_describe(snapshots_problem(a->snapshots), out + count);
    count += a->watcher && problem_describe(watcher_problem(a->watcher), out + count);
    watcher_status watched = status_of_watcher(a);
    if (watched.has_refused)
        out[count++] = watched.refused;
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

json_t *automation_to_json(automation *a) {
    snapshots_status saved = status_of_snapshots(a);
    watcher_status watched = status_of_watcher(a);
    return json_pack("{so sI sI sI sI}", "snapshot", newest_to_json(&saved), "snapshots_taken",
                     (json_int_t)saved.taken, "snapshot_failures", (json_int_t)saved.failures,
                     "watch_loads", (json_int_t)watched.loads, "watch_refusals",
                     (json_int_t)watched.refusals);
}

static void write_newest(const snapshots_status *status, exposition *out) {
    const snapshot *s = &status->newest;
    exposition_family(out, "clickd_snapshot_info", "gauge", "The newest snapshot. Always 1.");
    exposition_sample(out, "", LABELS({"path", status->path.text}), 1);
    exposition_gauge(out, "clickd_snapshot_step", "The newest snapshot's step.", (double)s->step);
    exposition_gauge(out, "clickd_snapshot_age_seconds", "The time since it was taken.", age_of(s));
}

void automation_write_metrics(automation *a, exposition *out) {
    snapshots_status saved = status_of_snapshots(a);
    watcher_status watched = status_of_watcher(a);
    if (saved.newest.name[0])
        write_newest(&saved, out);
    exposition_counter(out, "clickd_snapshots_taken_total", "Snapshots written.", saved.taken);
    exposition_counter(out, "clickd_snapshot_failures_total",
                       "Failed tries to write a snapshot, or to remove old ones.", saved.failures);
    exposition_counter(out, "clickd_watch_loads_total",
                       "Checkpoints loaded from the watched folder.", watched.loads);
    exposition_counter(out, "clickd_watch_refusals_total",
                       "Checkpoints in the watched folder that were refused.", watched.refusals);
}
