#include "daemon/rollout/watch_choice.h"

#include "base/clock.h"
#include "base/log.h"

#include <math.h>

#define LONGEST_RETRY_SECONDS 600.0

static bool note_seen(watch *w, candidate *c, error *err) {
    c->is_new = false;
    return watch_memory_note_seen(&w->memory, c, err);
}

static bool begin(watch *w, error *err) {
    const candidate_list *found = &w->folder.found;
    size_t whole = 0;
    for (size_t i = 0; i < found->count; i++) {
        if (found->items[i].files.form != CANDIDATE_WHOLE)
            continue;
        whole++;
        if (!note_seen(w, &found->items[i], err))
            return false;
    }
    w->memory.has_begun = w->memory.is_unsaved = true;
    log_info(
        "watching %s for the first time; checkpoints that are there already (%zu) are not loaded",
        w->folder.path.text, whole);
    return true;
}

/* All candidates are judged before any is noted, since a checkpoint may have moved to another's
 * name. */
static bool mark_new(watch *w, error *err) {
    const candidate_list *found = &w->folder.found;
    for (size_t i = 0; i < found->count; i++) {
        candidate *c = &found->items[i];
        c->is_new = c->files.form != CANDIDATE_IGNORED && watch_memory_is_new(&w->memory, c);
    }
    for (size_t i = 0; i < found->count; i++) {
        candidate *c = &found->items[i];
        if (!c->is_new && c->files.form == CANDIDATE_WHOLE && !note_seen(w, c, err))
            return false;
    }
    watch_memory_tidy(&w->memory, found);
    return true;
}

/* A folder that is not there yet counts as empty, for it may be made along with its first
 * checkpoint. */
bool watch_look(watch *w, error *err) {
    bool scanned = watched_folder_scan(&w->folder, err);
    if (!w->memory.has_begun && (scanned || err->kind == ERROR_NOT_FOUND) && !begin(w, err))
        return false;
    return scanned && mark_new(w, err);
}

static bool is_open(const watch *w, const candidate *c) {
    return c->is_new && !watch_memory_refusal(&w->memory, c);
}

candidate *watch_choose(const watch *w) {
    for (size_t i = 0; i < w->folder.found.count; i++) {
        candidate *c = &w->folder.found.items[i];
        if (is_open(w, c) && c->files.form == CANDIDATE_WHOLE && c->files.is_settled &&
            c->files.retry_at <= clock_seconds())
            return c;
    }
    return NULL;
}

candidate *watch_find(const watch *w, digest_text wanted) {
    for (size_t i = 0; i < w->folder.found.count; i++) {
        candidate *c = &w->folder.found.items[i];
        if (c->is_new && c->files.form == CANDIDATE_WHOLE &&
            strcmp(c->files.digest.text, wanted.text) == 0)
            return c;
    }
    return NULL;
}

bool watch_is_settling(const watch *w) {
    for (size_t i = 0; i < w->folder.found.count; i++) {
        const candidate *c = &w->folder.found.items[i];
        if (is_open(w, c) && c->files.form == CANDIDATE_WHOLE && !c->files.is_settled)
            return true;
    }
    return false;
}

static bool is_the_machines(const error *fault) {
    return fault->kind == ERROR_FAILED || fault->kind == ERROR_EXHAUSTED ||
           fault->kind == ERROR_UNAVAILABLE;
}

/* A checkpoint that may still be being copied stays new. */
static bool pass_over(watch *w, candidate *older, error *err) {
    refusal *refused = watch_memory_refusal(&w->memory, older);
    const candidate_files *files = &older->files;
    if (refused)
        refused->is_problem = false;
    if (refused || files->form != CANDIDATE_WHOLE ||
        (files->has_fault && !is_the_machines(&files->fault)))
        return true;
    log_info("%s is passed over for a newer checkpoint", candidate_path(&w->folder, older).text);
    return note_seen(w, older, err);
}

bool watch_note_loaded(watch *w, const candidate *loaded, error *err) {
    const candidate_list *found = &w->folder.found;
    w->memory.last_loaded = loaded->files.digest;
    w->memory.is_unsaved = true;
    for (candidate *same; (same = watch_find(w, loaded->files.digest));)
        if (!note_seen(w, same, err))
            return false;
    for (size_t i = (size_t)(loaded - found->items); i < found->count; i++)
        if (found->items[i].is_new && !pass_over(w, &found->items[i], err))
            return false;
    watch_memory_tidy(&w->memory, found);
    return true;
}

/* A link to the same files shares their fate. */
void watch_note_failed(watch *w, const candidate *tried, const error *failure) {
    double seconds = fmin(fmax(2 * tried->files.retry_seconds, w->patience), LONGEST_RETRY_SECONDS);
    for (size_t i = 0; i < w->folder.found.count; i++) {
        candidate_files *files = &w->folder.found.items[i].files;
        if (files->fingerprint != tried->files.fingerprint)
            continue;
        files->has_fault = true;
        files->fault = *failure;
        files->retry_seconds = seconds;
        files->retry_at = is_the_machines(failure) ? clock_seconds() + seconds : INFINITY;
    }
}

/* Some tools give a file its full size first, so a wrong checksum may be a copy in progress too. */
static bool may_be_copying(const watch *w, const candidate_files *files) {
    return (files->form == CANDIDATE_PARTIAL || files->fault.kind == ERROR_INVALID) &&
           (!files->is_settled || clock_seconds() - files->unchanged_since < w->patience);
}

bool watch_judge_faults(watch *w, error *err) {
    const candidate *stuck = NULL;
    for (size_t i = 0; i < w->folder.found.count; i++) {
        const candidate *c = &w->folder.found.items[i];
        if (!c->files.has_fault || !is_open(w, c) || may_be_copying(w, &c->files))
            continue;
        if (is_the_machines(&c->files.fault)) {
            stuck = stuck ? stuck : c;
            continue;
        }
        if (!watch_memory_note_refusal(&w->memory, c, err))
            return false;
        w->refusals++;
        log_warning("%s is refused until it changes: %s", candidate_path(&w->folder, c).text,
                    c->files.fault.message);
    }
    return !stuck || fail(err, stuck->files.fault.kind, "cannot load %s: %s",
                          candidate_path(&w->folder, stuck).text, stuck->files.fault.message);
}

bool watch_describe_refusal(const watch *w, error *out) {
    for (size_t i = 0; i < w->folder.found.count; i++) {
        const candidate *c = &w->folder.found.items[i];
        const refusal *r = watch_memory_refusal(&w->memory, c);
        if (!r || !r->is_problem)
            continue;
        error_set(out, r->reason.kind, "the watched checkpoint %s is refused until it changes: %s",
                  candidate_path(&w->folder, c).text, r->reason.message);
        return true;
    }
    return false;
}
