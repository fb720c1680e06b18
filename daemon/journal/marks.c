#include "daemon/journal/marks.h"

#include "daemon/journal/internal.h"

#define PROPOSAL_KEY "proposal"

/* Stored as it is: the marks of a swap that may not come about. */
typedef struct {
    uint64_t serial, first_mark, end_mark;
} proposal;
static_assert(sizeof(proposal) == 24, "it is stored");

/* Loads of one checkpoint into an idle daemon would otherwise add marks that nothing trims. */
static bool drop_twin(journal_change *c, uint64_t number, error *err) {
    span own, other;
    table_handle table = c->journal->tables[TABLE_MARKS];
    if (!table_get(&c->t, table, numbered_key(&number), &own, err))
        return false;
    for (uint64_t earlier = number; earlier-- > c->summary.first_mark;) {
        if (!table_get(&c->t, table, numbered_key(&earlier), &other, err))
            return false;
        if (span_equal(own, other))
            return tallied_delete(c, TABLE_MARKS, numbered_key(&earlier), err);
    }
    return true;
}

bool journal_put_mark(journal_change *c, const mark *m, error *err) {
    assert(c->t.handle);
    const char *name = m->name ? m->name : "", *value = m->value ? m->value : "";
    mark_header header = {
        size_max(m->at.record, m->record), m->kind, m->keeps_settings, m->at, m->from, m->record};
    uint64_t number = c->summary.end_mark++;
    size_t size = sizeof header + strlen(name) + strlen(value) + 2;
    char *bytes = memory_zeroed(size, 1, err);
    if (!bytes)
        return false;
    stpcpy(stpcpy(mempcpy(bytes, &header, sizeof header), name) + 1, value);
    bool ok = tallied_put(c, TABLE_MARKS, numbered_key(&number), (span){bytes, size}, err);
    free(bytes);
    return ok;
}

static bool put_marks(journal_change *c, const mark *marks, size_t count, error *err) {
    for (size_t i = 0; i < count; i++)
        if (!journal_put_mark(c, &marks[i], err))
            return false;
    return true;
}

bool marks_add(journal *j, const mark *marks, size_t count, error *err) {
    journal_change c;
    bool ok = journal_begin(j, &c, err) && put_marks(&c, marks, count, err);
    return journal_finish(&c, ok, err);
}

static bool settle_proposal(journal_change *c, uint64_t serial, error *err) {
    journal *j = c->journal;
    span stored;
    proposal p;
    if (!table_get(&c->t, j->tables[TABLE_STATE], span_of(PROPOSAL_KEY), &stored, err))
        return false;
    if (!span_take(&stored, &p, sizeof p))
        return true;
    for (uint64_t number = p.first_mark; number < p.end_mark; number++) {
        mark_header header;
        if (!table_get(&c->t, j->tables[TABLE_MARKS], numbered_key(&number), &stored, err))
            return false;
        if (!span_take(&stored, &header, sizeof header))
            continue;
        if (p.serial > serial ? !tallied_delete(c, TABLE_MARKS, numbered_key(&number), err)
                              : header.kind == MARK_VERSION && !drop_twin(c, number, err))
            return false;
    }
    return tallied_delete(c, TABLE_STATE, span_of(PROPOSAL_KEY), err);
}

bool marks_propose(journal *j, const mark *marks, size_t count, uint64_t serial, error *err) {
    assert(serial > 0);
    journal_change c;
    bool ok = journal_begin(j, &c, err) && settle_proposal(&c, serial - 1, err);
    proposal p = {serial, c.summary.end_mark, c.summary.end_mark + count};
    ok = ok && put_marks(&c, marks, count, err) &&
         tallied_put(&c, TABLE_STATE, span_of(PROPOSAL_KEY), (span){(const char *)&p, sizeof p},
                     err);
    return journal_finish(&c, ok, err);
}

/* Reads before it writes, so that a start needs no room on the disk. */
bool marks_settle(journal *j, uint64_t serial, error *err) {
    transaction t = {0};
    span stored = {0};
    bool ok = transaction_read(&t, j->db, err) &&
              tallied_get(j, &t, TABLE_STATE, span_of(PROPOSAL_KEY), &stored, err);
    transaction_end(&t);
    if (!ok || !stored.data)
        return ok;
    journal_change c;
    ok = journal_begin(j, &c, err) && settle_proposal(&c, serial, err);
    return journal_finish(&c, ok, err);
}

bool journal_unpack_mark(uint64_t number, span stored, arena *texts, mark *m, error *err) {
    mark_header h;
    if (stored.size < sizeof h + 2 || stored.data[stored.size - 1] != '\0')
        return fail_damaged(err, "it is damaged: a mark is cut short");
    memcpy(&h, stored.data, sizeof h);
    const char *name = arena_copy(texts, span_after(stored, sizeof h), err);
    if (!name)
        return false;
    const char *value = name + strlen(name) + 1;
    *m = (mark){h.kind, h.at, name, value, h.record, h.from, h.keeps_settings, number};
    return true;
}

/* Sorts by insertion: marks come nearly in order, so few have to move. */
static bool read_mark(void *context, span key, span stored, error *err) {
    mark_list *list = context;
    uint64_t number = NO_RECORD;
    mark m;
    span_take(&key, &number, sizeof number);
    if (!journal_unpack_mark(number, stored, &list->texts, &m, err) ||
        !array_reserve(&list->marks, list->marks.count + 1, err))
        return false;
    size_t place = list->marks.count++;
    for (; place > 0 && list->marks.items[place - 1].at.examples > m.at.examples; place--)
        list->marks.items[place] = list->marks.items[place - 1];
    list->marks.items[place] = m;
    return true;
}

bool marks_read(journal *j, mark_list *list, error *err) {
    list->marks.count = 0;
    arena_reset(&list->texts);
    if (journal_summarize(j).end_mark == 0)
        return true;
    transaction t = {0};
    bool ok = transaction_read(&t, j->db, err) && tallied_verify(j, &t, TABLE_MARKS, err) &&
              (table_visit(&t, j->tables[TABLE_MARKS], read_mark, list, err) ||
               fail_at(err, "%s", database_path(j->db)));
    transaction_end(&t);
    return ok;
}

static int in_order_due(const void *first, const void *second) {
    const mark *a = first, *b = second;
    if (a->at.examples != b->at.examples)
        return a->at.examples < b->at.examples ? -1 : 1;
    return (a->number > b->number) - (a->number < b->number);
}

void marks_relive(mark_list *list, uint64_t first) {
    for (size_t i = 0; i < list->marks.count; i++) {
        mark *m = &list->marks.items[i];
        if (m->kind == MARK_SKIP && m->number >= first && m->from.examples > m->at.examples)
            m->at = m->from;
    }
    if (list->marks.count > 1)
        qsort(list->marks.items, list->marks.count, sizeof(mark), in_order_due);
}

void marks_free(mark_list *list) {
    free(list->marks.items);
    arena_free(&list->texts);
    *list = (mark_list){0};
}
