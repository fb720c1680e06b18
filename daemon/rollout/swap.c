#include "daemon/rollout/swap.h"

#include "base/log.h"
#include "daemon/rollout/gate.h"

#include <assert.h>
#include <inttypes.h>

/* The pin moves on after each stretch. The old version learns on until the gap is one stretch. */
enum { STRETCH_EXAMPLES = 20000 };

typedef struct {
    served_model *served;
    version *old, *next; /* `old` is NULL for the first */
    const swap_order *order;
    course course;
    journal_position at; /* where `next` takes over */
    gate_result gate;
    uint64_t left_behind; /* examples in the journal's past that `next` has not learned */
    uint64_t dropped;     /* those of them that the old version had not learned either */
    uint64_t caught_up;
} handover;

static progress learned_by(const version *v) {
    return learning_report(v->learning).learned;
}

static bool run_to(handover *h, journal_position end, uint64_t end_examples, error *err) {
    static const atomic_bool always = true;
    walk_bounds bounds = {end.record + (end.offset > 0), end_examples, h->course.oldest_source,
                          .settings_from = h->course.keeps_settings ? NO_RECORD : 0};
    return learning_run_through(h->next->learning, bounds,
                                h->old ? &h->served->process->ready : &always, err);
}

static void move_pin(const handover *h) {
    course rest = {learned_by(h->next).position, .oldest_source = h->course.oldest_source};
    uint64_t needed;
    error stays;
    if (course_first_needed(h->served->journal, rest, &needed, &stays))
        journal_pin(h->served->journal, needed);
}

/* The new version catches up only to where the old one stands, so that a backlog stays one, for the
 * breaker to look at. A model that is slower than the feedback would never get there, so it stops
 * once the gap no longer shrinks. */
static bool catch_up_meanwhile(handover *h, error *err) {
    uint64_t reached = h->course.from.examples, gap = UINT64_MAX;
    for (;;) {
        journal_position goal = learned_by(h->old).position;
        if (goal.examples <= reached + STRETCH_EXAMPLES || goal.examples - reached >= gap)
            return true;
        gap = goal.examples - reached;
        while (reached < goal.examples) {
            reached = size_min(reached + STRETCH_EXAMPLES, goal.examples);
            if (!run_to(h, goal, reached, err))
                return false;
            move_pin(h);
        }
    }
}

/* Closes the last gap, while the old version is held. */
static bool reach_the_old_version(handover *h, error *err) {
    journal_position old = learned_by(h->old).position, from = h->course.from;
    bool ahead =
        from.record > old.record || (from.record == old.record && from.offset > old.offset);
    h->at = ahead ? from : old;
    return run_to(h, h->at, h->at.examples, err) &&
           learning_check_divergence(h->next->learning, err);
}

/* A damaged version is no measure, and must not stand in an operator's way. A watched checkpoint
 * waits for the repair instead, since its load would delete all that the version has learned. */
static bool passes_unjudged(const handover *h, error *err) {
    if (err->code != CODE_DAMAGED || !serving_is_damaged(h->served, h->old))
        return fail_at(err, "the quality gate failed (--force passes it)");
    err->kind = ERROR_UNAVAILABLE;
    return !h->order->unattended || fail_at(err, "the quality gate waits for a repair");
}

static bool pass_gate(handover *h, error *err) {
    served_model *s = h->served;
    if (!h->order->gated)
        return true;
    if (!gate_judge(s->journal, h->old, h->next, h->order->gate_tolerance, &h->gate, err))
        return h->order->forced || passes_unjudged(h, err);
    if (h->gate.refuses && !h->order->forced)
        gate_explain_refusal(&h->gate, err);
    return !h->gate.refuses || h->order->forced;
}

/* What a breaker held back is dropped with the backlog, so a later catch-up must not learn it. */
static size_t list_marks(const handover *h, mark marks[static 2]) {
    size_t count = 0;
    learning_status old = h->old ? learning_report(h->old->learning) : (learning_status){0};
    bool drops_backlog = !h->order->catch_up || (h->course.oldest_source > 0 &&
                                                 h->at.examples > old.learned.position.examples);
    if (old.breaker.trip.tripped && drops_backlog)
        marks[count++] = (mark){MARK_SKIP, old.learned.position, .record = h->at.record};
    else if (h->course.oldest_source > 0)
        marks[count++] = (mark){MARK_SKIP, h->at, .record = h->course.oldest_source};
    marks[count++] = (mark){MARK_VERSION,
                            h->at,
                            h->order->digest,
                            h->next->model->settings->json,
                            h->course.oldest_source,
                            h->course.from,
                            .keeps_settings = h->course.keeps_settings};
    return count;
}

/* The marks close the partial batch of a catch-up, as they will in a replay. */
static bool mark_the_place(handover *h, error *err) {
    mark marks[2];
    return marks_propose(h->served->journal, marks, list_marks(h, marks), h->order->record.serial,
                         err) &&
           run_to(h, h->at, h->at.examples, err);
}

static void start_at(handover *h, journal_position start) {
    h->at = start;
    h->course = (course){.from = h->at};
    learning_start_at(h->next->learning, h->at);
}

/* The usual click rate belongs to the traffic, and a trip to the backlog, so both outlast a
 * version. A load that drops a tripped backlog may be the answer to a new click rate, and so drops
 * the usual rate too. */
static breaker_memory inherited_memory(const handover *h, const learning_status *old) {
    breaker_memory memory = breaker_first_memory(h->next->model);
    memory.trips = old->breaker.trips;
    bool keeps_backlog = h->order->catch_up && h->dropped == 0;
    if (keeps_backlog || !old->breaker.trip.tripped)
        memory.evidence.usual = old->breaker.evidence.usual;
    if (keeps_backlog) {
        memory.accepted_until = old->breaker.accepted_until;
        memory.trip = old->breaker.trip;
    }
    return memory;
}

/* Each version is committed before state.json names it, so a crash at any point finds one whole
 * version, and the other ready for a rollback or the sweep. */
static bool hand_over(handover *h, error *err) {
    assert(h->order->record.serial > h->served->state.record.serial);
    if (!learning_commit(h->old->learning, err))
        log_warning("replacing %s all the same; a rollback will find it at its last commit",
                    h->old->record.name);
    if (!h->order->catch_up)
        start_at(h, journal_end_of(journal_summarize(h->served->journal)));
    if (!mark_the_place(h, err))
        return false;
    learning_status old = learning_report(h->old->learning);
    progress own = h->next->model->opened_at;
    uint64_t start = h->course.from.examples;
    bool knows_journal = own.position.journal == h->at.journal;
    h->left_behind = start - (knows_journal ? size_min(own.position.examples, start) : 0);
    h->dropped = h->at.examples - old.learned.position.examples;
    h->caught_up = learned_by(h->next).counts.examples_learned - own.counts.examples_learned;
    old.learned.counts.examples_dropped += h->dropped;
    return learning_take_over(h->next->learning, old.learned.counts, inherited_memory(h, &old),
                              err) &&
           state_folder_save(&h->served->state, &h->order->record, err);
}

static json_t *announce(const handover *h) {
    const state_record *record = &h->order->record;
    learning_status now = learning_report(h->next->learning);
    log_info("serving %s at step %" PRIu64 " in place of %s; it has caught up on %" PRIu64
             " examples, and leaves %" PRIu64 " behind, of which %" PRIu64 " were still waiting%s",
             record->serving.name, now.learned.step, h->old->record.name, h->caught_up,
             h->left_behind, h->dropped,
             record->paused ? "; learning is paused until `clickd resume`" : "");
    json_t *report =
        json_pack("{ss ss sI sI sI sI sI ss}", "version", record->serving.name, "previous_version",
                  record->previous.name, "step", (json_int_t)now.learned.step, "rows",
                  (json_int_t)now.learned.rows, "examples_caught_up", (json_int_t)h->caught_up,
                  "examples_left_behind", (json_int_t)h->left_behind, "examples_dropped",
                  (json_int_t)h->dropped, "learning", learning_state_name(now.state));
    return h->order->gated ? json_joined(report, json_pack("{so}", "gate", gate_to_json(&h->gate)))
                           : report;
}

void swap_settle_marks(served_model *s) {
    error err;
    if (!marks_settle(s->journal, s->state.record.serial, &err))
        log_warning("cannot tidy up after the last load, so a replay may be misled: %s",
                    err.message);
}

static json_t *swap_held(handover *h, version **spare, swap_order *order, error *err) {
    served_model *s = h->served;
    json_t *report = NULL;
    pthread_mutex_lock(&s->state_lock);
    order->record.paused |= s->state.record.paused;
    if (hand_over(h, err)) {
        learning_set_paused(h->next->learning, order->record.paused);
        *spare = serving_swap(s, h->next);
        report = json_or_fail(announce(h), err);
    }
    swap_settle_marks(s);
    pthread_mutex_unlock(&s->state_lock);
    return report;
}

/* Catching up from where the old version stands learns nothing, and drops nothing. */
static void keep_held_backlog(handover *h, swap_order *order) {
    learning_status old = learning_report(h->old->learning);
    if (old.state != LEARNING_PAUSED && !old.breaker.trip.tripped && !old.in_doubt)
        return;
    h->course = (course){.from = old.learned.position, .keeps_settings = true};
    order->catch_up = &h->course;
    learning_start_at(h->next->learning, h->course.from);
}

json_t *swap_versions(served_model *s, version **spare, swap_order *order, error *err) {
    assert(s->current && *spare != s->current && (*spare)->users == 0);
    handover h = {s, s->current, *spare, .order = order};
    h.course = order->catch_up ? *order->catch_up : h.course;
    if (!learning_forget_missed(h.next->learning,
                                order->catch_up ? h.course.from.examples : UINT64_MAX, err))
        return NULL;
    learning_start_at(h.next->learning,
                      order->catch_up ? h.course.from : learned_by(h.old).position);
    bool ok = !order->catch_up || catch_up_meanwhile(&h, err);
    learning_hold(h.old->learning);
    if (order->keeps_held_backlog)
        keep_held_backlog(&h, order);
    ok = (ok && (!order->catch_up || reach_the_old_version(&h, err))) ||
         fail_at(err, "catching up failed");
    json_t *report = ok && pass_gate(&h, err) ? swap_held(&h, spare, order, err) : NULL;
    learning_release(s->current->learning);
    return report;
}

bool swap_in_first(served_model *s, version *first, journal_position start, error *err) {
    swap_order order = {.record.serial = 1, .digest = first->record.source.text};
    handover h = {s, .next = first, .order = &order};
    if (!learning_forget_missed(first->learning, UINT64_MAX, err))
        return false;
    start_at(&h, start);
    return mark_the_place(&h, err) && learning_take_over(first->learning, (learning_counts){0},
                                                         breaker_first_memory(first->model), err);
}
