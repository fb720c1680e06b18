#include "daemon/api/monitoring/figures.h"

#include "base/clock.h"
#include "daemon/fleet/lease.h"
#include "daemon/journal/search.h"

static const char *const breaker_names[] = {"off", "arming", "armed", "holding", "tripped"};

static bool measure_backlog(service *s, daemon_status *status, error *err) {
    uint64_t since, now = clock_wall_ms();
    if (!journal_waiting_since(s->served.journal, status->learning.learned.position, &since, err))
        return false;
    status->backlog_seconds = since > 0 && since < now ? (double)(now - since) / 1000 : 0;
    return true;
}

static void gather_replica(service *s, daemon_status *status) {
    version *v = serving_acquire(&s->served);
    *status = (daemon_status){v->record, .rows = row_tiers_statistics(v->model->tiers)};
    status->learning.learned.step = atomic_load(&v->followed_step);
    status->learning.learned.rows = atomic_load(&v->followed_rows);
    serving_release(&s->served, v);
    status->problem_count += problem_describe(&s->process.redis_problem, status->problems);
    status->problem_count +=
        problem_describe(&s->fleet.problem, status->problems + status->problem_count);
}

/* The journal is read after the join and the learner, so that it is never the one behind. */
static bool gather_learner(service *s, daemon_status *status, error *err) {
    status->join = journal_writer_join_counts(s->served.writer);
    version *v = serving_acquire(&s->served);
    status->version = v->record;
    status->learning = learning_report(v->learning);
    status->rows = row_tiers_statistics(v->model->tiers);
    bool ok = live_measure(learning_live(v->learning), &status->live, err);
    serving_release(&s->served, v);
    status->journal = journal_summarize(s->served.journal);
    status->lease = s->fleet.lease ? lease_state(s->fleet.lease) : NULL;
    error *next = status->problems;
    if (status->learning.has_problem)
        *next++ = status->learning.problem;
    journal_damage damage = journal_report_damage(s->served.journal);
    status->journal_damage = damage.count;
    if (damage.is_problem)
        *next++ = damage.problem;
    next += problem_describe(journal_writer_problem(s->served.writer), next);
    next += problem_describe(journal_writer_join_problem(s->served.writer), next);
    next +=
        lease_is_lost(s->fleet.lease, next) || problem_describe(&s->process.redis_problem, next);
    next += problem_describe(&s->fleet.problem, next);
    next += automation_report(s->automation, &status->automation, next);
    status->problem_count = (size_t)(next - status->problems);
    return ok && measure_backlog(s, status, err);
}

static void gather_damage(service *s, daemon_status *status) {
    error *next = status->problems + status->problem_count;
    status->damaged_files = findings_describe(&s->served.findings, next);
    next += status->damaged_files;
    next += problem_describe(scrub_problem(s->scrub), next);
    status->problem_count = (size_t)(next - status->problems);
}

bool status_gather(service *s, daemon_status *status, error *err) {
    if (s->fleet.is_replica)
        gather_replica(s, status);
    else if (!gather_learner(s, status, err))
        return false;
    gather_damage(s, status);
    return true;
}

static const char *role_name(const service *s) {
    return s->fleet.is_replica ? "replica" : s->fleet.lease ? "learner" : "standalone";
}

static const char *redis_state(const service *s) {
    return !s->process.redis                          ? "off"
           : atomic_load(&s->process.redis_connected) ? "connected"
                                                      : "disconnected";
}

static const char *breaker_name(const service *s, const learning_status *l) {
    if (!s->served.feedback->breaker.enabled)
        return breaker_names[0];
    bool armed = l->breaker.evidence.standing != SCORES_UNTRIED;
    return breaker_names[l->breaker.trip.tripped ? 4 : l->in_doubt ? 3 : 1 + armed];
}

static int add_figures(json_t *object, const service *s, const daemon_status *status) {
    int failed = 0;
    figure_lists figures = figures_of(s, status);
    for (size_t list = 0; list < COUNT_OF(figures.counts); list++)
        for (const figure *f = figures.counts[list].items; f->key; f++)
            failed |= json_object_set_new(object, f->key, json_integer((json_int_t)f->value));
    for (const duration_figure *f = figures.durations; f->key; f++)
        failed |= json_object_set_new(object, f->key, json_figure(f->seconds));
    return failed;
}

static json_t *learning_to_json(const service *s, const daemon_status *status) {
    const live_figures *now = &status->live;
    return json_joined(json_pack("{ss so s{so so}}", "breaker", breaker_name(s, &status->learning),
                                 "live", quality_to_json(now->recent), "sample", "learning",
                                 quality_to_brief_json(now->sample), "frozen",
                                 quality_to_brief_json(now->frozen)),
                       automation_to_json(&status->automation));
}

json_t *status_to_json(const service *s, const daemon_status *status, error *err) {
    const backend *device = s->served.placement.device;
    json_t *object =
        json_pack("{ss ss ss ss ss ss ss ss ss}", "name", s->served.name, "version",
                  status->version.name, "role", role_name(s), "learning",
                  s->fleet.is_replica ? "off" : learning_state_name(status->learning.state),
                  "device", device->name, "device_description", device->description, "listen",
                  s->process.grpc_address.text, "http", s->process.http_address.text, "redis",
                  redis_state(s));
    const char *admin = s->process.admin_address.text[0] ? s->process.admin_address.text : "off";
    int failed = json_object_set_new(object, "admin", json_string(admin));
    if (status->lease)
        failed |= json_object_set_new(object, "lease", json_string(status->lease));
    failed |= add_figures(object, s, status);
    if (!s->fleet.is_replica)
        failed |= json_object_update_new(object, learning_to_json(s, status));
    json_t *problems = json_array();
    for (size_t i = 0; i < status->problem_count; i++)
        failed |= json_array_append_new(problems, json_any_string(status->problems[i].message));
    failed |= json_object_set_new(object, "problems", problems);
    if (!failed)
        return object;
    json_decref(object);
    error_set(err, ERROR_FAILED, "out of memory");
    return NULL;
}

static void write_state(const service *s, const daemon_status *status, exposition *out) {
    exposition_family(out, "clickd_info", "gauge", "What is serving. Always 1.");
    exposition_sample(out, "",
                      LABELS({"name", s->served.name}, {"version", status->version.name},
                             {"device", s->served.placement.device->name},
                             {"release", CLICKD_VERSION}),
                      1);
    exposition_family(out, "clickd_role", "gauge", "Its part in a fleet. Always 1.");
    exposition_sample(out, "", LABELS({"role", role_name(s)}), 1);
    error lapsed;
    if (s->fleet.lease)
        exposition_gauge(out, "clickd_lease_held", "1 while it holds its fleet's lease.",
                         lease_check(s->fleet.lease, &lapsed));
    exposition_gauge(out, "clickd_problems", "Lasting faults; `clickd status` describes them.",
                     (double)status->problem_count);
    if (s->process.redis)
        exposition_gauge(out, "clickd_redis_connected", "1 while Redis answers.",
                         atomic_load(&s->process.redis_connected));
}

static void write_rows(const service *s, const row_statistics *rows, exposition *out) {
    exposition_family(out, "clickd_row_lookups_total", "counter",
                      "Row lookups of the serving version, by the tier that answered.");
    for (int tier = 0; tier < tiers_shown(s); tier++)
        exposition_sample(out, "", LABELS({"tier", tier_names[tier]}), (double)rows->lookups[tier]);
    exposition_gauge(out, "clickd_cache_rows", "Cache slots in use.", (double)rows->cached);
    exposition_gauge(out, "clickd_cache_capacity_rows", "Cache slots.",
                     (double)rows->cache_capacity);
    exposition_gauge(out, "clickd_buffered_rows", "Changed rows that wait for a commit.",
                     (double)rows->buffered);
}

static void write_quality(const quality *recent, exposition *out) {
    exposition_gauge(out, "clickd_live_auc", "AUC of recent examples, scored before learning.",
                     recent->auc);
    exposition_gauge(out, "clickd_live_logloss", "Logloss of the same examples.", recent->logloss);
    exposition_gauge(out, "clickd_live_normalized_entropy",
                     "That logloss over the entropy of their click rate.",
                     recent->normalized_entropy);
    exposition_gauge(out, "clickd_live_calibration", "Their predicted over observed clicks.",
                     recent->calibration);
}

static void write_pair(exposition *out, const char *name, const char *help, double learning_side,
                       double frozen_side) {
    exposition_family(out, name, "gauge", help);
    exposition_sample(out, "", LABELS({"model", "learning"}), learning_side);
    exposition_sample(out, "", LABELS({"model", "frozen"}), frozen_side);
}

static void write_sample(const quality *a, const quality *b, exposition *out) {
    write_pair(out, "clickd_sample_auc",
               "AUC on a sample of recent examples: as served, and of the checkpoint as loaded.",
               a->auc, b->auc);
    write_pair(out, "clickd_sample_logloss", "Logloss on the same sample.", a->logloss, b->logloss);
    write_pair(out, "clickd_sample_normalized_entropy", "Normalized entropy on the same sample.",
               a->normalized_entropy, b->normalized_entropy);
    write_pair(out, "clickd_sample_calibration", "Calibration on the same sample.", a->calibration,
               b->calibration);
}

static void write_figures(const service *s, const daemon_status *status, exposition *out) {
    figure_lists figures = figures_of(s, status);
    for (size_t list = 0; list < COUNT_OF(figures.counts); list++) {
        for (const figure *f = figures.counts[list].items; f->key; f++) {
            exposition_family(out, f->metric, strstr(f->metric, "_total") ? "counter" : "gauge",
                              f->help);
            exposition_sample(out, "", NULL, (double)f->value);
        }
    }
    for (const duration_figure *f = figures.durations; f->key; f++)
        exposition_gauge(out, f->metric, f->help, f->seconds);
}

static void write_learning(service *s, const daemon_status *status, exposition *out) {
    exposition_family(out, "clickd_learning", "gauge", "1 for the state that learning is in.");
    for (learning_state state = 0; state <= LEARNING_HALTED; state++)
        exposition_sample(out, "", LABELS({"state", learning_state_name(state)}),
                          state == status->learning.state);
    exposition_family(out, "clickd_breaker", "gauge", "1 for the circuit breaker's state.");
    for (size_t i = 0; i < COUNT_OF(breaker_names); i++)
        exposition_sample(out, "", LABELS({"state", breaker_names[i]}),
                          breaker_names[i] == breaker_name(s, &status->learning));
    write_quality(&status->live.recent, out);
    write_sample(&status->live.sample, &status->live.frozen, out);
    automation_write_metrics(&status->automation, out);
}

void status_write_metrics(service *s, const daemon_status *status, exposition *out) {
    write_state(s, status, out);
    write_figures(s, status, out);
    if (!s->fleet.is_replica)
        write_learning(s, status, out);
    write_rows(s, &status->rows, out);
    traffic_write_metrics(s->process.traffic, out);
    features_write_metrics(&s->served, out);
}
