#include "daemon/monitoring/status.h"

static const char *const learning_names[] = {"running", "paused", "halted"};

/* A whole number that both views show. */
typedef struct {
    const char *key, *metric, *help;
    uint64_t value;
} figure;

enum { FIGURES = 16 };

typedef struct {
    figure items[FIGURES];
} figure_list;

static figure_list figures_of(const service *s, const daemon_status *status) {
    const progress *p = &status->learning.learned;
    const journal_summary *j = &status->journal;
    return (figure_list){{
        {"step", "clickd_step", "The serving weights' training step.", p->step},
        {"committed_step", "clickd_committed_step", "The step that a restart would go on from.",
         status->learning.committed.step},
        {"rows", "clickd_rows", "Embedding rows in all tables.", p->rows},
        {"examples_accepted", "clickd_examples_accepted_total", "Examples put in the journal.",
         j->examples},
        {"examples_learned", "clickd_examples_learned_total", "Examples learned from the journal.",
         p->counts.examples_learned},
        {"clicks_learned", "clickd_clicks_learned_total", "Learned examples with the label 1.",
         p->counts.clicks_learned},
        {"backlog", "clickd_backlog_examples", "Examples in the journal that wait to be learned.",
         j->examples - p->position.examples},
        {"examples_duplicate", "clickd_examples_duplicate_total",
         "Examples left out because their batch_id was known.", j->duplicates},
        {"examples_skipped", "clickd_examples_skipped_total",
         "Examples in skipped steps, or that did not fit the model.", p->counts.examples_skipped},
        {"examples_dropped", "clickd_examples_dropped_total",
         "Examples that were still waiting at a load or a rollback.", p->counts.examples_dropped},
        {"steps_skipped", "clickd_steps_skipped_total",
         "Steps dropped because a result was not finite.", p->counts.steps_skipped},
        {"steps_in_fp32", "clickd_steps_in_fp32_total", "Steps that fp16 could not hold.",
         p->counts.steps_in_fp32},
        {"loss_scale", "clickd_loss_scale", "The loss scale of fp16; 0 without it.",
         p->loss_scale.scale},
        {"events_rejected", "clickd_events_rejected_total", "Feedback events refused as unusable.",
         j->rejected},
        {"journal_bytes", "clickd_journal_bytes", "The size of the journal's records.", j->bytes},
        {"redis_gaps", "clickd_redis_gaps_total",
         "Times that the stream was found replaced, rewound or trimmed past the cursor.",
         atomic_load(&s->redis_gaps)},
    }};
}

/* The journal is read after the learner, so that it is never the one behind. */
bool status_gather(service *s, daemon_status *status, error *err) {
    version *v = serving_acquire(&s->serving);
    status->version = v->record;
    status->learning = learning_report(v->learning);
    status->rows = row_tiers_statistics(v->model->tiers);
    bool ok = learning_live_quality(v->learning, &status->live, err);
    serving_release(&s->serving, v);
    status->journal = journal_summarize(s->journal);
    error *next = status->problems;
    if (status->learning.has_problem)
        *next++ = status->learning.problem;
    next += problem_describe(journal_writer_problem(s->writer), next);
    next += problem_describe(&s->redis_problem, next);
    next += automation_describe_problems(s->automation, next);
    status->problem_count = (size_t)(next - status->problems);
    return ok;
}

static const char *redis_state(const service *s) {
    return !s->uses_redis ? "off" : atomic_load(&s->redis_connected) ? "connected" : "disconnected";
}

json_t *status_to_json(const service *s, const daemon_status *status, error *err) {
    const backend *device = s->context.device;
    json_t *object =
        json_pack("{ss ss ss ss ss ss ss ss}", "name", s->name, "version", status->version.name,
                  "learning", learning_names[status->learning.state], "device", device->name,
                  "device_description", device->description, "listen", s->grpc_address.text, "http",
                  s->http_address.text, "redis", redis_state(s));
    const char *admin = s->admin_address.text[0] ? s->admin_address.text : "off";
    int failed = json_object_set_new(object, "admin", json_string(admin));
    figure_list figures = figures_of(s, status);
    for (const figure *f = figures.items; f < figures.items + FIGURES; f++)
        failed |= json_object_set_new(object, f->key, json_integer((json_int_t)f->value));
    failed |= json_object_set_new(object, "live", quality_to_json(status->live));
    failed |= json_object_update_new(object, automation_to_json(s->automation));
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
                      LABELS({"name", s->name}, {"version", status->version.name},
                             {"device", s->context.device->name}, {"release", CLICKD_VERSION}),
                      1);
    exposition_family(out, "clickd_learning", "gauge", "1 for the state that learning is in.");
    for (learning_state state = 0; state < COUNT_OF(learning_names); state++)
        exposition_sample(out, "", LABELS({"state", learning_names[state]}),
                          state == status->learning.state);
    exposition_gauge(out, "clickd_problems", "Lasting faults; `clickd status` describes them.",
                     (double)status->problem_count);
    if (s->uses_redis)
        exposition_gauge(out, "clickd_redis_connected", "1 while Redis answers.",
                         atomic_load(&s->redis_connected));
}

static void write_rows(const row_statistics *rows, exposition *out) {
    static const char *const tiers[TIER_COUNT] = {"cache", "buffer", "store"};
    exposition_family(out, "clickd_row_lookups_total", "counter",
                      "Row lookups of the serving version, by the tier that answered.");
    for (int tier = 0; tier < TIER_COUNT; tier++)
        exposition_sample(out, "", LABELS({"tier", tiers[tier]}), (double)rows->lookups[tier]);
    exposition_gauge(out, "clickd_cache_rows", "Cache slots in use.", (double)rows->cached);
    exposition_gauge(out, "clickd_cache_capacity_rows", "Cache slots.",
                     (double)rows->cache_capacity);
    exposition_gauge(out, "clickd_buffered_rows", "Changed rows that wait for a commit.",
                     (double)rows->buffered);
}

static void write_quality(const quality *live, exposition *out) {
    exposition_gauge(out, "clickd_live_auc", "AUC of recent examples, scored before learning.",
                     live->auc);
    exposition_gauge(out, "clickd_live_logloss", "Logloss of the same examples.", live->logloss);
    exposition_gauge(out, "clickd_live_normalized_entropy",
                     "That logloss over the entropy of their click rate.",
                     live->normalized_entropy);
    exposition_gauge(out, "clickd_live_calibration", "Their predicted over observed clicks.",
                     live->calibration);
}

void status_write_metrics(const service *s, const daemon_status *status, exposition *out) {
    write_state(s, status, out);
    figure_list figures = figures_of(s, status);
    for (const figure *f = figures.items; f < figures.items + FIGURES; f++) {
        exposition_family(out, f->metric, strstr(f->metric, "_total") ? "counter" : "gauge",
                          f->help);
        exposition_sample(out, "", NULL, (double)f->value);
    }
    write_quality(&status->live, out);
    write_rows(&status->rows, out);
    automation_write_metrics(s->automation, out);
    traffic_write_metrics(s->traffic, out);
}
