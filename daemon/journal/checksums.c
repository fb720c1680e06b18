/* The summary, and the tables whose tallies it holds. */
#include "daemon/journal/internal.h"

#include "base/lmdb/spare_header.h"

#define SUMMARY_KEY span_of("summary")

/* Stored as it is. A later format may lengthen the summary, but keeps the checksum at the end. */
typedef struct {
    journal_summary summary;
    uint64_t checksum;
} sealed_summary;

enum { LONGEST_SUMMARY = 1024 };

static const char *const contents[JOURNAL_TABLES] = {"the state of the join or of a swap",
                                                     "the place in the Redis stream",
                                                     "the marks of skips, forgets and loads",
                                                     "the list of forgotten ids",
                                                     "the list of batch ids",
                                                     "the records",
                                                     "the ids that the join has seen"};

uint64_t journal_checksum(journal_table table, span key, span value) {
    return hash_bytes_128(value.data, value.size, hash_bytes(key.data, key.size) + table).low;
}

bool journal_refuse_table(journal *j, journal_table table, error *err) {
    return fail_damaged(err, "%s is damaged, in %s", database_path(j->db), contents[table]);
}

static bool summary_is_sealed(span stored) {
    uint64_t checksum;
    if (stored.size < sizeof(sealed_summary) || stored.size > LONGEST_SUMMARY)
        return false;
    stored.size -= sizeof checksum;
    memcpy(&checksum, stored.data + stored.size, sizeof checksum);
    return checksum == journal_checksum(TABLE_STATE, SUMMARY_KEY, stored);
}

/* Its size and its format must both say that a summary needs no checksum. */
bool journal_get_summary(journal *j, transaction *t, journal_summary *summary, error *err) {
    span stored;
    *summary = (journal_summary){0};
    if (!table_get(t, j->tables[TABLE_STATE], SUMMARY_KEY, &stored, err))
        return false;
    if (!stored.data)
        return true;
    memcpy(summary, stored.data, size_min(stored.size, sizeof *summary));
    bool is_earlier = stored.size <= offsetof(journal_summary, changes) && summary->format > 0 &&
                      summary->format < FIRST_FORMAT_WITH_CHECKSUMS;
    return is_earlier || summary_is_sealed(stored) ||
           fail_damaged(err, "%s is damaged, in its summary", database_path(j->db));
}

bool journal_put_summary(journal_change *c, error *err) {
    c->summary.changes++;
    span content = {(const char *)&c->summary, sizeof c->summary};
    sealed_summary sealed = {c->summary, journal_checksum(TABLE_STATE, SUMMARY_KEY, content)};
    return table_put(&c->t, c->journal->tables[TABLE_STATE], SUMMARY_KEY,
                     (span){(const char *)&sealed, sizeof sealed}, err);
}

bool journal_check_is_latest(journal_change *c, error *err) {
    sealed_summary spare;
    return !spare_header_get(raw_file_of(&c->t), "state", SUMMARY_KEY, &spare, sizeof spare) ||
           !summary_is_sealed((span){(const char *)&spare, sizeof spare}) ||
           spare.summary.changes < c->summary.changes ||
           fail_damaged(err, "%s is damaged: its header does not lead to its last change",
                        database_path(c->journal->db));
}

static bool take_from_tally(journal_change *c, journal_table table, span key, bool *is_present,
                            error *err) {
    assert(table < TABLE_RECORDS);
    span old;
    if (!table_get(&c->t, c->journal->tables[table], key, &old, err))
        return false;
    *is_present = old.data != NULL;
    c->summary.tallies[table] -= *is_present ? journal_checksum(table, key, old) : 0;
    return true;
}

bool tallied_put(journal_change *c, journal_table table, span key, span value, error *err) {
    bool is_present;
    c->must_write = true;
    c->summary.tallies[table] += journal_checksum(table, key, value);
    return take_from_tally(c, table, key, &is_present, err) &&
           table_put(&c->t, c->journal->tables[table], key, value, err);
}

bool tallied_delete(journal_change *c, journal_table table, span key, error *err) {
    bool is_present;
    return take_from_tally(c, table, key, &is_present, err) &&
           (!is_present || table_delete(&c->t, c->journal->tables[table], key, err));
}

typedef struct {
    journal *journal;
    transaction *t;
    journal_table table;
    uint64_t tally;
} counting;

/* Damage to a branch of LMDB's tree hides entries from a search, but not from a scan. */
static bool count_entry(void *context, span key, span value, error *err) {
    counting *c = context;
    span found;
    if (c->table == TABLE_STATE && span_equal(key, SUMMARY_KEY))
        return true;
    if (!table_get(c->t, c->journal->tables[c->table], key, &found, err))
        return false;
    c->tally += journal_checksum(c->table, key, value);
    return found.data == value.data || journal_refuse_table(c->journal, c->table, err);
}

static bool count_table(journal *j, transaction *t, journal_table table, uint64_t *tally,
                        error *err) {
    counting c = {j, t, table, 0};
    bool ok = table_visit(t, j->tables[table], count_entry, &c, err);
    *tally = c.tally;
    return ok;
}

bool tallied_recount(journal_change *c, journal_table table, error *err) {
    return count_table(c->journal, &c->t, table, &c->summary.tallies[table], err);
}

bool tallied_verify(journal *j, transaction *t, journal_table table, error *err) {
    journal_summary stored;
    uint64_t tally;
    if (!journal_get_summary(j, t, &stored, err) || !count_table(j, t, table, &tally, err))
        return false;
    bool is_earlier = stored.format > 0 && stored.format < FIRST_FORMAT_WITH_CHECKSUMS;
    return is_earlier || tally == stored.tallies[table] || journal_refuse_table(j, table, err);
}

bool tallied_get(journal *j, transaction *t, journal_table table, span key, span *value,
                 error *err) {
    return tallied_verify(j, t, table, err) && table_get(t, j->tables[table], key, value, err);
}
