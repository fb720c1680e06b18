/* Commits, and the thread that makes them when they are due. */
#include "daemon/learning/learning_internal.h"

#include "base/clock.h"
#include "base/threads/priority.h"
#include "model/store/stored_model.h"

/* The notes that go with a commit are this number, the breaker's memory and the live examples. None
 * of it decides a weight, so notes of another format are passed over. */
static const uint64_t NOTES_FORMAT = 1;

static bool write_notes(learning *l, breaker_memory memory, span *notes, error *err) {
    char *bytes = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&bytes, &size);
    if (!out)
        return fail_errno(err, "cannot begin a commit");
    fwrite(&NOTES_FORMAT, sizeof NOTES_FORMAT, 1, out);
    fwrite(&memory, sizeof memory, 1, out);
    live_save(l->live, out);
    bool failed = ferror(out);
    failed |= fclose(out) != 0;
    *notes = (span){bytes, size};
    return !failed || fail(err, ERROR_FAILED, "cannot begin a commit: out of memory");
}

static bool take_memory(span *notes, breaker_memory *memory) {
    uint64_t format;
    return span_take(notes, &format, sizeof format) && format == NOTES_FORMAT &&
           span_take(notes, memory, sizeof *memory);
}

bool learning_notes_show_trip(span notes) {
    breaker_memory memory;
    return take_memory(&notes, &memory) && memory.trip.tripped;
}

bool learning_notes_show_doubt(span notes) {
    breaker_memory memory;
    return take_memory(&notes, &memory) && (memory.trip.tripped || memory.trip.time > 0);
}

void learning_notes_recall(span notes, breaker_memory *memory) {
    if (take_memory(&notes, memory) && !memory->trip.tripped)
        memory->trip.time = 0;
}

bool learning_restore_notes(learning *l, error *err) {
    transaction t = {0};
    span notes;
    breaker_memory memory;
    bool ok = transaction_read(&t, row_store_database(l->model->store), err) &&
              stored_model_get_notes(l->model->store, &t, &notes, err);
    if (ok && take_memory(&notes, &memory)) {
        l->notes_show_doubt = !memory.trip.tripped && memory.trip.time > 0;
        memory.trip.time = memory.trip.tripped ? memory.trip.time : 0;
        breaker_set_memory(l->breaker, memory);
        live_restore(l->live, notes);
    }
    transaction_end(&t);
    return ok;
}

void learning_keep_notes(learning *l) {
    l->notes_changed = true;
    l->commit_at = 0;
}

/* A doubt is stored only for an export to read. A daemon that restarts finds it again itself. */
static bool is_in_doubt(const learning *l) {
    return (l->doubt_since > 0 || learning_has_diverged(l)) && !l->breaker_shown.trip.tripped;
}

/* Lets go of the lock meanwhile: the journal's writer needs it, and this thread can be slow. */
static bool seal_with_notes(learning *l, error *err) {
    assert(l->holds > 0 && !l->stepping && !l->sealed.weights);
    span notes = {0};
    bool in_doubt = is_in_doubt(l);
    breaker_memory memory = *breaker_recall(l->breaker);
    memory.trip.time = in_doubt ? clock_wall_ms() : memory.trip.time;
    l->stepping = true;
    monitor_leave(&l->lock);
    bool ok = write_notes(l, memory, &notes, err) &&
              trainer_begin_commit(learner_trainer(l->learner), &l->sealed, err);
    monitor_enter(&l->lock);
    l->stepping = false;
    if (!ok) {
        free((char *)notes.data);
        return false;
    }
    l->sealed.notes = notes;
    l->notes_changed = false;
    l->notes_show_doubt = in_doubt;
    return true;
}

/* Seals nothing if the store is up to date. */
static bool seal(learning *l, error *err) {
    learning_hold(l);
    monitor_enter(&l->lock);
    l->notes_changed |= is_in_doubt(l) != l->notes_show_doubt;
    bool ok =
        (!l->notes_changed && !l->buffer_full && progress_equal(&l->learned, &l->committed)) ||
        seal_with_notes(l, err);
    l->bytes_sealed = l->bytes_learned;
    l->commit_at = clock_seconds() + (double)l->context->settings->commit_every / 1000;
    learning_publish(l);
    monitor_leave(&l->lock);
    learning_release(l);
    return ok;
}

static bool write_sealed(learning *l, error *err) {
    if (!l->sealed.weights)
        return true;
    progress written = l->sealed.progress;
    if (!model_write_commit(l->model, &l->sealed, err))
        return false;
    monitor_enter(&l->lock);
    l->committed = written;
    monitor_leave(&l->lock);
    return true;
}

/* A commit that failed earlier is still sealed, and has to be written first. */
bool learning_commit(learning *l, error *err) {
    atomic_fetch_add(&l->commits_waiting, 1);
    pthread_mutex_lock(&l->commit_lock);
    atomic_fetch_sub(&l->commits_waiting, 1);
    bool ok = write_sealed(l, err) && seal(l, err) && write_sealed(l, err);
    problem_note(&l->commit_problem, ok ? NULL : err);
    monitor_enter(&l->lock);
    l->retry_commit_at = ok ? 0 : clock_seconds() + RETRY_SECONDS;
    monitor_notify(&l->lock);
    monitor_leave(&l->lock);
    pthread_mutex_unlock(&l->commit_lock);
    return ok;
}

/* The journal can only be trimmed up to the last commit, so its size calls for commits too. Open
 * join windows can leave less room than the usual quarter. */
static bool journal_needs_commit(const learning *l) {
    uint64_t freed = l->bytes_learned - l->bytes_sealed;
    return !l->catching_up && (freed > journal_writer_size(l->context->writer) / 4 ||
                               (freed > 0 && (l->idle || l->doubt_since > 0) &&
                                journal_writer_is_full(l->context->writer)));
}

static double next_commit_time(const learning *l) {
    if (l->retry_commit_at > 0)
        return l->retry_commit_at;
    return l->buffer_full || journal_needs_commit(l) ? 0 : l->commit_at;
}

static bool is_wanted(learning *l) {
    monitor_enter(&l->lock);
    bool is_stopping = l->stopping;
    monitor_leave(&l->lock);
    return is_stopping || atomic_load(&l->commits_waiting) > 0;
}

/* A save, a load or a stop does not wait for a merge. The learner does, or it could outrun them. */
static void merge_until_wanted(learning *l) {
    pthread_mutex_lock(&l->commit_lock);
    while (!is_wanted(l) && model_merge_some(l->model))
        continue;
    pthread_mutex_unlock(&l->commit_lock);
}

void *learning_run_committer(void *context) {
    learning *l = context;
    priority_lower(PRIORITY_LOWEST);
    monitor_enter(&l->lock);
    while (!l->stopping) {
        if (clock_seconds() < next_commit_time(l)) {
            monitor_wait_until(&l->lock, next_commit_time(l));
            continue;
        }
        error noted;
        monitor_leave(&l->lock);
        if (learning_commit(l, &noted))
            merge_until_wanted(l);
        monitor_enter(&l->lock);
    }
    monitor_leave(&l->lock);
    return NULL;
}
