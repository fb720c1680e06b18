#include "daemon/serving/scrub.h"

#include "base/clock.h"
#include "base/lmdb/damage.h"
#include "base/threads/chore.h"
#include "base/threads/priority.h"

#include <math.h>
#include <sys/resource.h>
#include <time.h>

#define LOOK_SECONDS 0.25
#define RETRY_SECONDS 1.0
#define LONGEST_RETRY_SECONDS 60.0

/* The scrub works in bursts, and rests so that it keeps to these rates. Pages that it reads from
 * the disk enter the page cache, so slowly that they push out only pages that have long been idle.
 */
#define CORE_SHARE 0.01
#define DISK_BYTES_A_SECOND (2.0 * (1 << 20))
#define REST_SECONDS 1.0 /* a burst ends once it has earned this much rest */

/* A repair that keeps failing gets at most this share of the control thread's time. */
#define FAILED_REPAIRS_SHARE 0.1

/* The files, in the order of a round. */
typedef enum { SERVING, JOURNAL, SERVING_AS_LOADED, PREVIOUS, PREVIOUS_AS_LOADED, PARTS } part;
static_assert((int)PARTS == (int)MOST_FINDINGS, "each can be damaged");

#define COPY_ADVICE "no score depends on this copy, so delete it"

static const char *const advice[PARTS] = {
    [SERVING] = "repairing it",
    [JOURNAL] = "to go on without it, `clickd save`, and serve a new folder --from that checkpoint",
    [SERVING_AS_LOADED] = COPY_ADVICE,
    [PREVIOUS] = PREVIOUS_VERSION_ADVICE,
    [PREVIOUS_AS_LOADED] = COPY_ADVICE,
};

struct scrub {
    served_model *served;
    double period;
    repair_hook repair;
    chore chore;
    problem problem;

    /* What the folder holds at this turn. A part that it lacks has an empty path. */
    path_buffer paths[PARTS];
    row_store *open_stores[PARTS]; /* of the serving version */

    uint64_t file; /* of the version that served when the round began */
    part part;     /* PARTS between rounds */
    scrub_place store_place;
    uint64_t journal_place;
    bool has_failed; /* in this round */
    double round_at, round_pause, burst_at, repair_at, repair_pause;
};

static path_buffer if_it_exists(path_buffer path) {
    return path_exists(path.text) ? path : (path_buffer){""};
}

static void list_parts(scrub *own, const version *v) {
    served_model *s = own->served;
    pthread_mutex_lock(&s->state_lock);
    uint64_t serving = v->record.file, previous = s->state.record.previous.file;
    pthread_mutex_unlock(&s->state_lock);
    own->paths[SERVING] = state_folder_store(&s->state, serving);
    own->paths[JOURNAL] = s->journal ? state_folder_journal(&s->state) : (path_buffer){""};
    own->paths[SERVING_AS_LOADED] = if_it_exists(state_folder_loaded_store(&s->state, serving));
    own->paths[PREVIOUS] = if_it_exists(state_folder_store(&s->state, previous));
    own->paths[PREVIOUS_AS_LOADED] = if_it_exists(state_folder_loaded_store(&s->state, previous));
    own->open_stores[SERVING] = v->model->store;
    own->open_stores[SERVING_AS_LOADED] = v->as_loaded ? v->as_loaded->store : NULL;
    findings_keep(&s->findings, own->paths, PARTS);
}

static void note_damage(scrub *own, part p, const error *cause) {
    findings_add(&own->served->findings, own->paths[p].text, cause, advice[p]);
}

static void note_what_others_met(scrub *own) {
    error cause;
    for (part p = 0; p < PARTS; p++)
        if (own->paths[p].text[0] &&
            (!damage_check_note(own->paths[p].text, &cause) ||
             (own->open_stores[p] && row_store_damage(own->open_stores[p], &cause))))
            note_damage(own, p, &cause);
}

/* A clock that this thread's work moves on, by the time that the work may take at our rates. */
static double seconds_earned(void) {
    enum { BLOCK_BYTES = 512 };
    struct timespec spent;
    struct rusage usage;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &spent);
    getrusage(RUSAGE_THREAD, &usage);
    return ((double)spent.tv_sec + (double)spent.tv_nsec / 1e9) / CORE_SHARE +
           (double)usage.ru_inblock * BLOCK_BYTES / DISK_BYTES_A_SECOND;
}

/* The journal lists the damage that it finds itself, and the scrub goes on past it. */
static bool read_journal(scrub *own, double until, bool *ended, error *err) {
    do {
        if (!journal_scrub(own->served->journal, &own->journal_place, ended, err) &&
            err->code != CODE_DAMAGED)
            return false;
    } while (!*ended && seconds_earned() < until);
    return true;
}

/* A store that no version has open is closed again, since a rollback may want it. Its stretches
 * are given as long as the opening took, so that a slow opening cannot stall the round. */
static bool read_store(scrub *own, double until, bool *ended, error *err) {
    double began = seconds_earned();
    row_store *held = own->open_stores[own->part];
    row_store *store = held ? held : row_store_open_as_it_is(own->paths[own->part].text, err);
    until += seconds_earned() - began;
    bool ok = store != NULL;
    *ended = ok && !row_store_has_checksums(store);
    for (bool has_time = true; ok && !*ended && has_time; has_time = seconds_earned() < until)
        ok = row_store_scrub(store, &own->store_place, ended, err);
    if (!held)
        row_store_close(store);
    return ok;
}

static void move_to(scrub *own, part p) {
    own->part = p;
    own->store_place = (scrub_place){0};
    own->journal_place = 0;
}

/* A file that is known to be damaged is left alone, since reading it could end the process. */
static bool read_part(scrub *own, double until, error *err) {
    const char *path = own->paths[own->part].text;
    bool ended = !path[0] || findings_have(&own->served->findings, path);
    bool ok = ended || (own->part == JOURNAL ? read_journal : read_store)(own, until, &ended, err);
    if (!ok && err->code == CODE_DAMAGED)
        note_damage(own, own->part, err);
    if (ended || !ok)
        move_to(own, own->part + 1);
    return ok || err->code == CODE_DAMAGED;
}

/* What state.json should hold is in memory, so damage to it is mended at once. */
static bool check_state_file(served_model *s, error *err) {
    pthread_mutex_lock(&s->state_lock);
    bool ok = !s->journal || state_folder_verify(&s->state, err);
    if (!ok && err->code == CODE_DAMAGED) {
        findings_count(&s->findings, err, "writing it anew");
        ok = state_folder_save(&s->state, &s->state.record, err);
        atomic_fetch_add(&s->findings.repairs, ok);
    }
    pthread_mutex_unlock(&s->state_lock);
    return ok;
}

static void begin_round(scrub *own, uint64_t file) {
    own->file = file;
    own->round_at = clock_seconds() + own->period;
    own->has_failed = false;
    move_to(own, SERVING);
}

/* A file that cannot be read holds up none of the others. The next round then comes sooner. */
static void note_outcome(scrub *own, bool ok, const error *failure) {
    own->has_failed |= !ok;
    if (!ok)
        problem_note(&own->problem, failure);
}

static void end_round(scrub *own) {
    error err;
    note_outcome(own, check_state_file(own->served, &err), &err);
    own->round_pause = own->has_failed ? fmax(2 * own->round_pause, RETRY_SECONDS) : 0;
    if (own->has_failed) {
        own->round_at = fmin(own->round_at, clock_seconds() + own->round_pause);
        return;
    }
    problem_note(&own->problem, NULL);
    atomic_fetch_add(&own->served->findings.scrubs, 1);
}

/* A swap changes what the parts are, so a round that it interrupts begins again. */
static void work_a_burst(scrub *own, const version *v) {
    if (own->part == PARTS ? clock_seconds() >= own->round_at : own->file != v->record.file)
        begin_round(own, v->record.file);
    if (own->part == PARTS)
        return;
    double began = seconds_earned(), until = began + REST_SECONDS;
    for (error err; own->part < PARTS && seconds_earned() < until;)
        note_outcome(own, read_part(own, until, &err), &err);
    if (own->part == PARTS)
        end_round(own);
    own->burst_at = clock_seconds() + seconds_earned() - began;
}

static void repair_if_due(scrub *own) {
    double began = clock_seconds();
    if (!findings_have(&own->served->findings, own->paths[SERVING].text)) {
        own->repair_at = own->repair_pause = 0;
    } else if (own->repair.run && began >= own->repair_at) {
        own->repair.run(own->repair.context);
        own->repair_pause = fmin(fmax(2 * own->repair_pause, RETRY_SECONDS), LONGEST_RETRY_SECONDS);
        own->repair_at =
            began + fmax(own->repair_pause, (clock_seconds() - began) / FAILED_REPAIRS_SHARE);
    }
}

static double turn(void *context) {
    scrub *own = context;
    served_model *s = own->served;
    priority_lower(PRIORITY_LOWEST);
    if (pthread_mutex_trylock(&s->stores_lock) != 0)
        return LOOK_SECONDS;
    version *v = serving_acquire(s);
    list_parts(own, v);
    note_what_others_met(own);
    if (own->period > 0 && clock_seconds() >= own->burst_at)
        work_a_burst(own, v);
    serving_release(s, v);
    pthread_mutex_unlock(&s->stores_lock);
    repair_if_due(own);
    return LOOK_SECONDS;
}

scrub *scrub_create(served_model *s, uint64_t period, repair_hook repair, error *err) {
    scrub *own = memory_zeroed(1, sizeof *own, err);
    if (!own)
        return NULL;
    *own = (scrub){s, (double)period / 1000, repair, .part = PARTS};
    problem_init(&own->problem, "scrubbing");
    return own;
}

bool scrub_start(scrub *own, error *err) {
    return chore_start(&own->chore, "clickd-scrub", turn, own, err);
}

void scrub_stop(scrub *own) {
    if (own)
        chore_stop(&own->chore);
}

void scrub_destroy(scrub *own) {
    if (own)
        problem_destroy(&own->problem);
    free(own);
}

problem *scrub_problem(scrub *own) {
    return &own->problem;
}
