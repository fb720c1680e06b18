/* The damage that has been found since the journal was opened. */
#include "daemon/journal/internal.h"

#include "base/log.h"

#include <inttypes.h>

/* The next two are called with the lock held. */

static const damaged_run *newest_run_with(const damage_log *d, uint64_t record) {
    for (size_t i = d->runs.count; i-- > 0;)
        if (d->runs.items[i].first <= record && record < d->runs.items[i].end)
            return &d->runs.items[i];
    return NULL;
}

static void announce(damage_log *d, uint64_t count, const error *cause, uint64_t until) {
    log_warning("%s", cause->message);
    d->count += count;
    if (until >= d->shown_until) {
        d->shown = *cause;
        d->shown_until = until;
    }
}

bool damage_find_run(journal *j, uint64_t record, damaged_run *run) {
    pthread_mutex_lock(&j->lock);
    const damaged_run *found = newest_run_with(&j->damage, record);
    if (found)
        *run = *found;
    pthread_mutex_unlock(&j->lock);
    return found != NULL;
}

static void describe_run(journal *j, damaged_run run, error *out) {
    (void)fail_damaged(out, "%s is damaged, in record %" PRIu64, database_path(j->db), run.first);
    if (run.end - run.first > 1)
        error_append(out, " and the %" PRIu64 " after it", run.end - run.first - 1);
    error_append(out,
                 ". Learning, replays and exports pass over the %" PRIu64
                 " examples there, and over any impressions there. Check the disk",
                 run.examples_after - run.examples_before);
}

bool damage_note_run(journal *j, damaged_run run, error *err) {
    damage_log *d = &j->damage;
    error cause;
    describe_run(j, run, &cause);
    pthread_mutex_lock(&j->lock);
    uint64_t unknown = 0;
    for (uint64_t record = run.first; record < run.end; record++)
        unknown += !newest_run_with(d, record);
    bool ok = array_reserve(&d->runs, d->runs.count + 1, err);
    if (ok && unknown > 0) {
        d->runs.items[d->runs.count++] = run;
        announce(d, unknown, &cause, run.end);
    }
    pthread_mutex_unlock(&j->lock);
    return ok;
}

void damage_note_table(journal *j, journal_table table, const error *cause) {
    damage_log *d = &j->damage;
    pthread_mutex_lock(&j->lock);
    if (!(d->counted_tables & 1U << table))
        announce(d, 1, cause, table == TABLE_BATCHES ? j->summary.end + 1 : NO_RECORD);
    d->counted_tables |= 1U << table;
    pthread_mutex_unlock(&j->lock);
}

static bool list_batch_ids(journal_change *c, error *err) {
    c->summary.tallies[TABLE_BATCHES] = 0;
    c->must_write = true;
    bool ok = table_clear(&c->t, c->journal->tables[TABLE_BATCHES], err);
    for (uint64_t number = c->summary.first; ok && number < c->summary.end; number++) {
        journal_record r;
        ok = journal_get(c->journal, &c->t, &c->summary, number, &r, err) &&
             (!hash_is_set(r.batch_hash) ||
              tallied_put(c, TABLE_BATCHES, hash_key(&r.batch_hash), numbered_key(&number), err));
    }
    return ok;
}

bool damage_mend_batch_ids(journal *j, error *err) {
    journal_refuse_table(j, TABLE_BATCHES, err);
    error_append(err, ", which is made anew from the records. Check the disk");
    damage_note_table(j, TABLE_BATCHES, err);
    journal_change c;
    bool ok = journal_begin(j, &c, err) && list_batch_ids(&c, err);
    return journal_finish(&c, ok, err);
}

journal_damage journal_report_damage(journal *j) {
    pthread_mutex_lock(&j->lock);
    const damage_log *d = &j->damage;
    journal_damage report = {d->count, j->summary.first < d->shown_until, d->shown};
    pthread_mutex_unlock(&j->lock);
    return report;
}
