#include "daemon/learning/learner.h"

#include "base/log.h"
#include "daemon/learning/examples/sieve.h"
#include "daemon/learning/forgetting.h"
#include "model/features/row_key.h"

#include <inttypes.h>

enum { MOST_PASSAGES_WITHOUT_AN_EXAMPLE = 1 << 16 };

struct learner {
    trainer *trainer;
    example_reader *reader;
    learner_listener listener;
    sieve *sieve;
    bool sieve_is_filled; /* for the marks that the walk has passed */

    walk walk;                    /* at the first example that is not yet in `pending` */
    example_set pending;          /* the next step's examples */
    uint64_t unreadable, skipped; /* examples passed over since the last step's boundary */
    uint64_t bytes_learned;       /* of the records before that boundary */
    uint64_t last_misfit;
};

learner *learner_create(model *m, journal *j, unsigned threads, learner_listener listener,
                        error *err) {
    learner *l = memory_zeroed(1, sizeof *l, err);
    if (!l)
        return NULL;
    *l = (learner){.trainer = trainer_create(m, threads, err),
                   .reader = example_reader_create(m->settings, j, err),
                   .sieve = sieve_create(m->settings, j, err),
                   .listener = listener,
                   .walk = walk_from(j, m->opened_at.position, WHOLE_JOURNAL),
                   .pending.batch = batch_empty(m->settings),
                   .last_misfit = NO_RECORD};
    if (!l->trainer || !l->reader || !l->sieve) {
        learner_destroy(l);
        return NULL;
    }
    return l;
}

void learner_destroy(learner *l) {
    if (!l)
        return;
    trainer_destroy(l->trainer);
    example_reader_destroy(l->reader);
    sieve_destroy(l->sieve);
    walk_free(&l->walk);
    example_set_free(&l->pending);
    free(l);
}

trainer *learner_trainer(learner *l) {
    return l->trainer;
}

void learner_use(learner *l, encoded_queue *queue) {
    example_reader_use(l->reader, queue);
}

uint32_t learner_waiting_examples(const learner *l) {
    return l->pending.batch.count;
}

uint64_t learner_bytes_learned(const learner *l) {
    return l->bytes_learned;
}

/* With nothing pending, a replay from here would take the same steps. */
static void note_boundary(learner *l) {
    assert(l->pending.batch.count == 0);
    progress *p = trainer_progress(l->trainer);
    p->position = l->walk.at;
    p->counts.examples_skipped += l->unreadable;
    p->counts.examples_dropped += l->skipped;
    l->bytes_learned = l->walk.bytes_passed;
    l->unreadable = l->skipped = 0;
}

void learner_start_at(learner *l, journal_position position) {
    walk_seek(&l->walk, position);
    l->sieve_is_filled = false;
    l->walk.bytes_passed = l->bytes_learned;
    l->pending.batch.count = 0;
    l->unreadable = l->skipped = 0;
    note_boundary(l);
}

void learner_set_bounds(learner *l, walk_bounds bounds) {
    l->walk.bounds = bounds;
}

static uint32_t room_in_batch(const learner *l) {
    assert(l->pending.batch.count <= trainer_settings(l->trainer)->train.batch_size);
    return trainer_settings(l->trainer)->train.batch_size - l->pending.batch.count;
}

bool learner_has_work(const learner *l) {
    return room_in_batch(l) == 0 || walk_has_more(&l->walk);
}

static bool take_step(learner *l, error *err) {
    assert(l->pending.batch.count > 0);
    example_set *examples = &l->pending;
    uint64_t newest = examples->origins.items[examples->batch.count - 1].time;
    step_result result;
    if (!trainer_compute(l->trainer, &examples->batch, &result, err))
        return false;
    if (result.is_finite && l->listener.objects &&
        l->listener.objects(l->listener.context, examples, result.scores, l->walk.at))
        return true;
    if (!trainer_apply(l->trainer, (uint32_t)(newest / 1000), err))
        return false;
    if (l->listener.stepped)
        l->listener.stepped(l->listener.context, examples, &result);
    examples->batch.count = 0;
    note_boundary(l);
    return true;
}

static void note_misfit(learner *l, const passage *p, const error *cause) {
    uint64_t source = place_record(p->first.place);
    if (source != l->last_misfit)
        log_warning("skipping journal record %" PRIu64 ": %s", source, cause->message);
    l->last_misfit = source;
    l->unreadable += p->rows;
}

/* Examples with very many ids can fill a batch before it has batch_size of them. */
static bool take_examples(learner *l, const passage *p, bool *closes_batch, error *err) {
    uint32_t count = (uint32_t)size_min(p->rows, room_in_batch(l));
    bool fits;
    if (!example_reader_take(l->reader, p, count, &l->pending, &fits, err)) {
        *closes_batch = err->kind == ERROR_INVALID && l->pending.batch.count > 0;
        return *closes_batch;
    }
    if (!fits)
        note_misfit(l, p, err);
    walk_pass(&l->walk, p, fits ? count : p->rows);
    return true;
}

/* The settings may have been meant for a version that this one has replaced. */
static bool change_settings(learner *l, span json, error *err) {
    if (trainer_change_settings(l->trainer, json, err))
        return true;
    if (err->kind != ERROR_USAGE)
        return false;
    log_warning("passing over settings for another model: %s", err->message);
    return true;
}

/* A mark may name a feature that this version lacks. */
static bool obey(learner *l, const mark *m, error *err) {
    row_key key;
    bool found;
    if (m->kind == MARK_SKIP || m->kind == MARK_VERSION)
        return true;
    if (m->kind == MARK_FORGET_LISTED) {
        l->sieve_is_filled = false;
        return forgetting_obey(l->trainer, l->walk.journal, m->number, err);
    }
    if (m->kind != MARK_FORGET && m->kind != MARK_FORGET_AGAIN)
        return fail(err, ERROR_FAILED, "a mark has the unknown kind %d; upgrade clickd", m->kind);
    return !model_row_key(trainer_settings(l->trainer), m->name, span_of(m->value), &key, err) ||
           trainer_forget(l->trainer, key, &found, err);
}

/* No example from the walk's record on has a source before that record's reach. */
static bool fill_sieve(learner *l, error *err) {
    const walk *w = &l->walk;
    arena memory = {0};
    bool ok = true;
    sieve_clear(l->sieve);
    for (const mark *m = w->marks.marks.items; ok && m < w->marks.marks.items + w->next_mark; m++) {
        forget_request request;
        arena_reset(&memory);
        if (m->kind == MARK_FORGET_LISTED && m->record > w->record.reach)
            ok = forgotten_next(w->journal, m->number, &memory, &request, err) &&
                 sieve_add(l->sieve, &request, err);
    }
    arena_free(&memory);
    l->sieve_is_filled = ok;
    return ok;
}

/* Feedback that was waiting when an id was forgotten must not teach that id again. */
static bool peek(learner *l, passage *p, error *err) {
    return walk_peek(&l->walk, p, err) &&
           (p->kind != PASSAGE_EXAMPLES ||
            ((l->sieve_is_filled || fill_sieve(l, err)) && sieve_sift(l->sieve, p, err)));
}

/* What closes a partial batch is met twice: once for the step, and once to pass it. */
static bool meet(learner *l, const passage *p, bool *closes_batch, error *err) {
    if (p->kind == PASSAGE_EXAMPLES)
        return take_examples(l, p, closes_batch, err);
    *closes_batch = p->kind >= PASSAGE_FLUSH && l->pending.batch.count > 0;
    if (*closes_batch)
        return true;
    if ((p->kind == PASSAGE_SETTINGS && !change_settings(l, p->settings, err)) ||
        (p->kind == PASSAGE_MARK && !obey(l, p->mark, err)))
        return false;
    l->unreadable += p->kind == PASSAGE_DAMAGED ? p->rows : 0;
    l->skipped += p->kind == PASSAGE_LEFT_OUT ? p->rows : 0;
    walk_pass(&l->walk, p, p->rows);
    return true;
}

/* A new mark is at the last boundary or after it, so the partial batch has to be read again. */
static bool look(learner *l, error *err) {
    bool new_marks;
    if (!walk_look(&l->walk, &new_marks, err))
        return false;
    if (new_marks)
        learner_start_at(l, trainer_progress(l->trainer)->position);
    return true;
}

bool learner_advance(learner *l, error *err) {
    bool closes_batch = false;
    if (!look(l, err))
        return false;
    for (size_t met = 0; room_in_batch(l) > 0 && !closes_batch; met++) {
        passage p;
        if (!peek(l, &p, err) || (p.kind != PASSAGE_END && !meet(l, &p, &closes_batch, err)))
            return fail_at(err, "journal record %" PRIu64, l->walk.at.record);
        if (l->pending.batch.count == 0)
            note_boundary(l);
        bool forgot_many =
            p.kind == PASSAGE_MARK && !closes_batch && trainer_needs_commit(l->trainer);
        if (p.kind == PASSAGE_END || forgot_many ||
            met > MOST_PASSAGES_WITHOUT_AN_EXAMPLE + l->pending.batch.count)
            return true;
    }
    return take_step(l, err);
}

bool learner_obey_marks(learner *l, error *err) {
    passage p;
    if (!look(l, err))
        return false;
    while (l->pending.batch.count == 0) {
        if (!walk_peek(&l->walk, &p, err) || (p.kind == PASSAGE_MARK && !obey(l, p.mark, err)))
            return false;
        if (p.kind != PASSAGE_MARK)
            break;
        walk_pass(&l->walk, &p, 0);
    }
    return true;
}
