#include "daemon/rollout/repair.h"

#include "base/lmdb/damage.h"
#include "base/log.h"
#include "daemon/journal/search.h"
#include "daemon/rollout/bases.h"
#include "model/store/stored_model.h"
#include "model/store/warm.h"

#include <inttypes.h>
#include <malloc.h>
#include <unistd.h>

/* The journal's pin moves on after each stretch. */
enum { STRETCH_EXAMPLES = 20000 };

typedef struct {
    served_model *served;
    const char *snapshots;
    priority_runner *bulk; /* this and `old` are NULL at a start */
    version *old;          /* its learning is held */
    progress goal;
    bool knows_goal; /* if not, the goal is only a position, and the least one to reach */
    span notes;      /* at a start: a copy of those that were stored with the goal */

    state_record before;
    base_list list;
    error obstacle;   /* why the newest base would not do */
    const base *base; /* the rest is of the try with this base */
    state_record record;
    row_store *store;
    version *next;
} repair;

static bool run_in_bulk(repair *r, priority_work *work, error *err) {
    return r->bulk ? priority_runner_run(r->bulk, work, r, err) : work(r, err);
}

/* The copy as loaded passes to the new version, as a second name for the same file. */
static void keep_copy_as_loaded(repair *r) {
    served_model *s = r->served;
    path_buffer old = state_folder_loaded_store(&s->state, r->before.serving.file);
    path_buffer own = state_folder_loaded_store(&s->state, r->record.serving.file);
    error noted;
    if (r->base->kind != BASE_SAVED)
        version_keep_as_loaded(r->record.serving, &s->context);
    else if (path_exists(old.text) && !findings_have(&s->findings, old.text) &&
             damage_check_note(old.text, &noted) && link(old.text, own.text) != 0)
        log_warning("%s will not be compared with its checkpoint", r->record.serving.name);
}

static bool restore(void *context, error *err) {
    repair *r = context;
    path_buffer path = state_folder_store(&r->served->state, r->record.serving.file);
    row_store *open_copy = r->old && r->old->as_loaded ? r->old->as_loaded->store : NULL;
    r->store = base_restore(&r->list, r->base, open_copy, path.text, err);
    if (r->store)
        keep_copy_as_loaded(r);
    return r->store != NULL;
}

static bool warm(void *context, error *err) {
    const repair *r = context;
    return !r->old || model_warm_like(r->next->model, r->old->model, err);
}

static bool pin_from(repair *r, journal_position from, error *err) {
    journal *j = r->served->journal;
    course rest = {from, .oldest_source = r->base->course.oldest_source};
    uint64_t needed;
    return course_first_needed(j, rest, &needed, err) &&
           (journal_pin(j, needed) || journal_refuse_trimmed(j, err));
}

static progress learned_by(const version *v) {
    return learning_report(v->learning).learned;
}

/* It reads the goal's own record too, which may be the flush that closed the last batch. */
static bool replay(repair *r, error *err) {
    static const atomic_bool always = true;
    const atomic_bool *wanted = r->old ? &r->served->process->ready : &always;
    learning *l = r->next->learning;
    journal_position from = r->base->course.from, goal = r->goal.position;
    walk_bounds bounds = base_bounds(&r->list, r->base);
    bounds.end_record = goal.record + 1;
    bounds.end_examples = from.examples;
    if (r->base->kind != BASE_SAVED && !learning_forget_missed(l, from.examples, err))
        return false;
    learning_start_at(l, from);
    do {
        error stays;
        bounds.end_examples = size_min(bounds.end_examples + STRETCH_EXAMPLES, goal.examples);
        if (!learning_run_through(l, bounds, wanted, err))
            return false;
        pin_from(r, learned_by(r->next).position, &stays);
    } while (bounds.end_examples < goal.examples);
    return true;
}

/* The pace sums up the scores of all steps, so a replay that went another way differs in it. One
 * does if the journal has lost a record, or if another release took the steps. */
static bool check_outcome(const repair *r, error *err) {
    progress own = learned_by(r->next);
    const averaging_state *a = &own.pace.averaging, *b = &r->goal.pace.averaging;
    return !r->knows_goal ||
           (own.step == r->goal.step && own.position.examples == r->goal.position.examples &&
            own.pace.unfilled == r->goal.pace.unfilled && a->recent_miss == b->recent_miss &&
            a->evidence == b->evidence) ||
           fail(err, ERROR_PRECONDITION, "the journal leads from there to other weights");
}

/* With the state's lock held, so that no pause or resumption comes in between. */
static bool take_over(repair *r, error *err) {
    served_model *s = r->served;
    progress own = learned_by(r->next);
    breaker_memory memory =
        r->old ? learning_report(r->old->learning).breaker : breaker_first_memory(r->next->model);
    learning_notes_recall(r->notes, &memory);
    r->record.paused = s->state.record.paused;
    r->record.lineage.reached = own.position;
    learning_set_paused(r->next->learning, r->record.paused);
    return learning_take_over(r->next->learning, r->knows_goal ? r->goal.counts : own.counts,
                              memory, err) &&
           state_folder_save(&s->state, &r->record, err);
}

/* Leaves in `r->next` the version that does not serve afterwards. */
static bool swap_in(repair *r, error *err) {
    served_model *s = r->served;
    uint64_t step = learned_by(r->next).step;
    pthread_mutex_lock(&s->state_lock);
    bool ok = take_over(r, err);
    if (ok && r->old)
        r->next = serving_swap(s, r->next);
    pthread_mutex_unlock(&s->state_lock);
    if (!ok)
        return false;
    if (r->base != r->list.bases.items)
        log_warning("the repair could not use %s", r->obstacle.message);
    log_info("repaired %s from %s and the journal; it goes on as %s, at step %" PRIu64,
             r->before.serving.name, r->base->path.text, r->record.serving.name, step);
    findings_drop(&s->findings, state_folder_store(&s->state, r->before.serving.file).text);
    atomic_fetch_add(&s->findings.repairs, 1);
    return true;
}

static bool rebuild(repair *r, error *err) {
    journal_position from = r->base->course.from;
    if (from.examples > (r->knows_goal ? r->goal.position.examples
                                       : journal_summarize(r->served->journal).examples))
        return fail(err, ERROR_PRECONDITION, "it is ahead of this state folder");
    if (!pin_from(r, from, err) || !run_in_bulk(r, restore, err))
        return false;
    r->next = version_open(r->store, r->record.serving, &r->served->context, err);
    return r->next && replay(r, err) && check_outcome(r, err) && run_in_bulk(r, warm, err) &&
           swap_in(r, err);
}

static bool try_base(repair *r, const base *b, error *err) {
    served_model *s = r->served;
    r->base = b;
    r->record = r->before;
    r->record.serving = state_record_add_version(&r->record, 0, r->before.serving.source);
    r->next = NULL;
    bool ok = rebuild(r, err) || fail_at(err, "%s", b->path.text);
    version_close(r->next);
    journal_pin(s->journal, NO_RECORD);
    state_folder_sweep(&s->state, ok ? &r->record : &r->before);
    return ok;
}

/* A forget or a swap was made where the learner stood, so the learner has been there. */
static journal_position last_place_reached(const repair *r) {
    journal_position last = r->before.lineage.reached;
    for (size_t i = 0; i < r->list.marks.marks.count; i++) {
        const mark *m = &r->list.marks.marks.items[i];
        if (m->kind != MARK_SKIP && m->at.examples > last.examples)
            last = m->at;
    }
    return last;
}

static bool try_bases(repair *r, error *err) {
    if (!r->knows_goal)
        r->goal.position = last_place_reached(r);
    error_set(&r->obstacle, ERROR_PRECONDITION, "there is no snapshot or save of this version");
    for (size_t i = 0; i < r->list.bases.count; i++) {
        if (try_base(r, &r->list.bases.items[i], i == 0 ? &r->obstacle : err))
            return true;
        if (r->old && !atomic_load(&r->served->process->ready))
            break;
    }
    *err = r->obstacle;
    return false;
}

static bool run_repair(void *context, error *err) {
    repair *r = context;
    served_model *s = r->served;
    pthread_mutex_lock(&s->state_lock);
    r->before = s->state.record;
    pthread_mutex_unlock(&s->state_lock);
    bool ok = bases_list(s, &r->before, r->snapshots, &r->list, err) && try_bases(r, err);
    bases_free(&r->list);
    malloc_trim(0);
    return ok;
}

/* A load may have replaced the damaged version while this waited for the control thread. */
static bool repair_serving(void *context, error *err) {
    control *c = context;
    served_model *s = c->served;
    path_buffer path = state_folder_store(&s->state, s->current->record.file);
    if (!findings_have(&s->findings, path.text))
        return true;
    pthread_mutex_lock(&s->stores_lock);
    learning_hold(s->current->learning);
    repair r = {s,          c->snapshot_folder,     c->bulk,
                s->current, learned_by(s->current), .knows_goal = true};
    bool ok = run_repair(&r, err);
    learning_release(s->current->learning);
    pthread_mutex_unlock(&s->stores_lock);
    if (!ok && atomic_load(&s->process->ready)) {
        error_add_place(err, "requests that need the damaged rows fail until you `clickd load` a "
                             "checkpoint, since it cannot be repaired");
        findings_advise(&s->findings, path.text, err->message);
    }
    return ok;
}

void repair_while_serving(void *context) {
    error advised;
    control_run(context, repair_serving, context, &advised);
}

/* Without the breaker's notes, the place is no use: the breaker has to see the feedback again. */
static bool read_goal(repair *r, arena *memory) {
    const state_folder *state = &r->served->state;
    error unreadable;
    transaction t = {0};
    span notes;
    path_buffer path = state_folder_store(state, state->record.serving.file);
    row_store *store = row_store_open_to_read(path.text, &unreadable);
    model_settings *settings = store && transaction_read(&t, row_store_database(store), &unreadable)
                                   ? stored_model_get_header(store, &t, &r->goal, &unreadable)
                                   : NULL;
    bool is_read = settings && stored_model_get_notes(store, &t, &notes, &unreadable);
    if (is_read && notes.size > 0) {
        r->notes.data = arena_copy(memory, notes, &unreadable);
        is_read = r->notes.data != NULL;
        r->notes.size = is_read ? notes.size : 0;
    }
    model_settings_free(settings);
    transaction_end(&t);
    row_store_close(store);
    return is_read;
}

/* The new version's threads inherit the priority of the one that opens it. */
bool repair_at_start(served_model *s, const char *snapshots, bool may_read, bool *is_behind,
                     error *err) {
    repair r = {s, .snapshots = snapshots};
    arena memory = {0};
    r.knows_goal = may_read && read_goal(&r, &memory);
    priority_runner *runner = priority_runner_start("clickd-repair", PRIORITY_LOW, err);
    bool ok = runner && priority_runner_run(runner, run_repair, &r, err);
    priority_runner_stop(runner);
    arena_free(&memory);
    *is_behind = ok && !r.knows_goal;
    return ok;
}
