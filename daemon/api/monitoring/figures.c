#include "daemon/api/monitoring/figures.h"

#include "base/clock.h"

const char *const tier_names[TIER_COUNT] = {"cache", "buffer", "store", "redis"};

static figure_list common_figures(const service *s, const daemon_status *status) {
    const progress *p = &status->learning.learned;
    const findings *damage = &s->served.findings;
    return (figure_list){{
        {"step", "clickd_step", "The serving weights' training step.", p->step},
        {"rows", "clickd_rows", "Embedding rows in all tables.", p->rows},
        {"events_rejected", "clickd_events_rejected_total", "Feedback events refused as unusable.",
         s->fleet.is_replica ? atomic_load(&s->fleet.counts.rejected) : status->journal.rejected},
        {"damaged_files", "clickd_damaged_files", "Files that are damaged and not repaired.",
         status->damaged_files},
        {"damage_found", "clickd_damage_found_total", "Times that a file was found damaged.",
         atomic_load(&damage->found)},
        {"repairs", "clickd_repairs_total", "Times that a damaged file was repaired.",
         atomic_load(&damage->repairs)},
        {"scrubs", "clickd_scrubs_total", "Times that the scrub has read the whole state folder.",
         atomic_load(&damage->scrubs)},
    }};
}

static figure_list learning_figures(const service *s, const daemon_status *status) {
    const progress *p = &status->learning.learned;
    const journal_summary *j = &status->journal;
    return (figure_list){{
        {"committed_step", "clickd_committed_step", "The step that a restart would go on from.",
         status->learning.committed.step},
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
         "Examples in skipped steps or damaged records, or that did not fit the model.",
         p->counts.examples_skipped},
        {"examples_dropped", "clickd_examples_dropped_total",
         "Examples passed over by a load, a rollback, a skip or a forget.",
         p->counts.examples_dropped},
        {"steps_skipped", "clickd_steps_skipped_total",
         "Steps dropped because a result was not finite.", p->counts.steps_skipped},
        {"steps_in_fp32", "clickd_steps_in_fp32_total", "Steps that fp16 could not hold.",
         p->counts.steps_in_fp32},
        {"loss_scale", "clickd_loss_scale", "The loss scale of fp16; 0 without it.",
         p->loss_scale.scale},
        {"journal_bytes", "clickd_journal_bytes", "The size of the journal's records.", j->bytes},
        {"journal_damage", "clickd_journal_damage_total",
         "Damaged records and tables that were found in the journal.", status->journal_damage},
        {"redis_gaps", "clickd_redis_gaps_total",
         "Times that the stream was found replaced, rewound or trimmed past the cursor.",
         atomic_load(&s->served.stream_gaps)},
        {"breaker_trips", "clickd_breaker_trips_total",
         "Times that the circuit breaker halted learning.", status->learning.breaker.trips},
        {"ids_waiting", "clickd_ids_waiting", "Ids seen too seldom to have a row yet.",
         p->ids_waiting},
        {"rows_expired", "clickd_rows_expired_total", "Rows removed for being idle.",
         p->counts.rows_expired},
        {"rows_forgotten", "clickd_rows_forgotten_total", "Rows removed on request.",
         p->counts.rows_forgotten},
    }};
}

static figure_list join_figures(const join_counts *c) {
    return (figure_list){{
        {"impressions_waiting", "clickd_impressions_waiting", "Impressions whose window is open.",
         c->impressions_waiting},
        {"impressions_labelled", "clickd_impressions_labelled_total",
         "Impressions whose window has closed.", c->impressions_labelled},
        {"impressions_cut_short", "clickd_impressions_cut_short_total",
         "Those of them that were labelled early, since the journal was full.",
         c->impressions_cut_short},
        {"impressions_repeated", "clickd_impressions_repeated_total",
         "Impressions left out because their id was known.", c->impressions_repeated},
        {"clicks_joined", "clickd_clicks_joined_total", "Clicks that found their impression.",
         c->clicks_joined},
        {"clicks_early", "clickd_clicks_early_total", "Those of them that came before it.",
         c->clicks_early},
        {"clicks_waiting", "clickd_clicks_waiting", "Clicks whose impression may yet come.",
         c->clicks_waiting},
        {"clicks_repeated", "clickd_clicks_repeated_total",
         "Clicks left out because their id had one.", c->clicks_repeated},
        {"clicks_late", "clickd_clicks_late_total",
         "Clicks that came in the window after their impression's.", c->clicks_late},
        {"clicks_orphaned", "clickd_clicks_orphaned_total",
         "Clicks for which no impression was known or came.", c->clicks_orphaned},
    }};
}

static figure_list publishing_figures(const fleet_counts *c) {
    return (figure_list){{
        {"published_step", "clickd_published_step", "The step of the last update for replicas.",
         atomic_load(&c->published_step)},
        {"generations_published", "clickd_generations_published_total",
         "Times that all rows were put in Redis.", atomic_load(&c->generations)},
        {"updates_published", "clickd_updates_published_total", "Updates announced to replicas.",
         atomic_load(&c->updates)},
        {"rows_published", "clickd_rows_published_total",
         "Rows written to Redis, or removed there.", atomic_load(&c->rows_published)},
    }};
}

static figure_lists replica_figures(const service *s, const daemon_status *status) {
    const fleet_counts *c = &s->fleet.counts;
    figure_list following = {{
        {"generations_followed", "clickd_generations_followed_total",
         "Times that it began anew, with no rows.", atomic_load(&c->generations)},
        {"updates_followed", "clickd_updates_followed_total", "The learner's updates applied here.",
         atomic_load(&c->updates)},
        {"degraded_ids", "clickd_degraded_ids_total",
         "Ids that were scored without their rows, which Redis did not give in time.",
         atomic_load(&s->served.degraded_ids)},
        {"feedback_forwarded", "clickd_feedback_forwarded_total",
         "Examples, impressions and clicks passed on to Redis.", atomic_load(&c->forwarded)},
    }};
    return (figure_lists){
        {common_figures(s, status), following},
        {{"lag_seconds", "clickd_replica_lag_seconds",
          "From the last update's first change on the learner to its serving here.",
          atomic_load(&c->lag)},
         {"stale_seconds", "clickd_replica_stale_seconds",
          "Since it last knew that it had all of a living learner's updates.",
          clock_seconds() - atomic_load(&c->current_at)}}};
}

figure_lists figures_of(const service *s, const daemon_status *status) {
    if (s->fleet.is_replica)
        return replica_figures(s, status);
    return (figure_lists){
        {common_figures(s, status), learning_figures(s, status), join_figures(&status->join),
         s->fleet.lease ? publishing_figures(&s->fleet.counts) : (figure_list){{{0}}}},
        {{"backlog_seconds", "clickd_backlog_seconds",
          "How long the oldest example of the backlog has waited.", status->backlog_seconds},
         {"feedback_to_serving_seconds", "clickd_feedback_to_serving_seconds",
          "From a step's oldest label entering the journal to its serving: the median of late.",
          status->live.delay_median},
         {"feedback_to_serving_p99_seconds", "clickd_feedback_to_serving_p99_seconds",
          "The 99th percentile of the same.", status->live.delay_p99}}};
}
