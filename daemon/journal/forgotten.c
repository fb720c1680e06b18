#include "daemon/journal/forgotten.h"

#include "daemon/journal/internal.h"
#include "model/features/id_text.h"

value_rules forgotten_id_rules(bool verbatim) {
    const char *no_words[] = {""};
    data_settings data = {.value_rules = CURRENT_VALUE_RULES};
    feature_settings f = {.type = FEATURE_ID, .missing = {no_words, 0}, .verbatim = verbatim};
    value_rules rules;
    error impossible;
    value_rules_init(&rules, &data, &f, &impossible);
    rules.takes_rounded_floats = true;
    return rules;
}

/* A text that spells too large a number is an id for verbatim features alone. */
forgotten_id forgotten_id_of(span text) {
    value_rules merging = forgotten_id_rules(false);
    token value = token_of(text);
    column alone = column_of_token(&value);
    forgotten_id id = {.verbatim = id_of_text(text)};
    bool present;
    error refused;
    if (!value_as_id(&merging, &alone, 0, &id.merged, &present, &refused))
        id.merged = id.verbatim;
    return id;
}

/* Stored as it is. The ids follow, and then the names. */
typedef struct {
    uint64_t at, end_record, end_examples, count;
} request_header;
static_assert(sizeof(request_header) == 32, "it is stored");

bool forget_request_pack(const forget_request *r, arena *memory, span *bytes, error *err) {
    assert(r->names.size > 0);
    request_header header = {r->at, r->end_record, r->end_examples, r->count};
    size_t id_bytes = r->count * sizeof *r->ids, size = sizeof header + id_bytes + r->names.size;
    char *place = arena_allocate(memory, size, 1, err);
    if (!place)
        return false;
    *bytes = (span){place, size};
    place = mempcpy(place, &header, sizeof header);
    place = mempcpy(place, r->ids, id_bytes);
    memcpy(place, r->names.data, r->names.size);
    return true;
}

bool forget_request_unpack(span bytes, arena *memory, forget_request *r, error *err) {
    request_header h;
    if (!span_take(&bytes, &h, sizeof h) || h.count > bytes.size / sizeof(forgotten_id) ||
        bytes.size == h.count * sizeof(forgotten_id) || bytes.data[bytes.size - 1] != '\0')
        return fail_damaged(err, "it is damaged: a request to forget is cut short");
    forgotten_id *ids = arena_allocate(memory, h.count, sizeof *ids, err);
    if (!ids)
        return false;
    span_take(&bytes, ids, h.count * sizeof *ids);
    span names = {arena_copy(memory, bytes, err), bytes.size};
    *r = (forget_request){NO_RECORD, h.at, h.end_record, h.end_examples, names, ids, h.count};
    return names.data != NULL;
}

static bool put_request(journal_change *c, const forget_request *r, error *err) {
    arena memory = {0};
    span bytes;
    bool ok = forget_request_pack(r, &memory, &bytes, err) &&
              tallied_put(c, TABLE_FORGOTTEN, numbered_key(&r->number), bytes, err);
    arena_free(&memory);
    return ok;
}

bool forgotten_add(journal *j, journal_position at, const forget_request *requests, size_t count,
                   error *err) {
    journal_change c;
    bool ok = journal_begin(j, &c, err);
    for (size_t i = 0; ok && i < count; i++) {
        forget_request r = requests[i];
        r.number = c.summary.end_mark;
        r.at = at.examples;
        r.end_record = c.summary.end;
        r.end_examples = c.summary.examples;
        ok = put_request(&c, &r, err) &&
             journal_put_mark(&c, &(mark){MARK_FORGET_LISTED, at, .record = r.end_record}, err);
    }
    return journal_finish(&c, ok, err);
}

/* `value` lasts as long as the view that it was read in, and has no data if none was found. */
typedef struct {
    uint64_t number;
    span value;
} table_entry;

static bool take_entry(void *context, span key, span value, error *err) {
    table_entry *entry = context;
    entry->value = value;
    return span_take(&key, &entry->number, sizeof entry->number) ||
           fail_damaged(err, "it is damaged: a key is cut short");
}

static bool find_entry(transaction *t, table_handle table, uint64_t from, table_entry *entry,
                       error *err) {
    *entry = (table_entry){.number = NO_RECORD};
    return table_visit_some(t, table, numbered_key(&from), 1, take_entry, entry, err);
}

/* A MARK_FORGET does not tell which events came before it, so all held events count as earlier. */
static bool request_of_mark(journal *j, const mark *m, arena *memory, forget_request *r,
                            error *err) {
    forgotten_id *id = arena_allocate(memory, 1, sizeof *id, err);
    if (!id)
        return false;
    *id = forgotten_id_of(span_of(m->value));
    *r = (forget_request){.number = m->number,
                          .at = m->at.examples,
                          .end_record = journal_summarize(j).end,
                          .end_examples = m->at.examples,
                          .names = {m->name, strlen(m->name) + 1},
                          .ids = id,
                          .count = 1};
    return true;
}

/* A journal before format 5 has no list: it holds its requests only as marks. */
static bool next_among_marks(journal *j, transaction *t, uint64_t from, arena *memory,
                             forget_request *r, error *err) {
    *r = (forget_request){.number = NO_RECORD};
    for (table_entry entry; from < journal_summarize(j).end_mark; from = entry.number + 1) {
        mark m;
        if (!find_entry(t, j->tables[TABLE_MARKS], from, &entry, err))
            return false;
        if (!entry.value.data)
            return true;
        if (!journal_unpack_mark(entry.number, entry.value, memory, &m, err))
            return false;
        if (m.kind == MARK_FORGET || m.kind == MARK_FORGET_AGAIN)
            return request_of_mark(j, &m, memory, r, err);
    }
    return true;
}

static bool index_request(void *context, span key, span value, error *err) {
    forgotten_index *index = context;
    listed_request r = {.checksum = journal_checksum(TABLE_FORGOTTEN, key, value)};
    span_take(&key, &r.number, sizeof r.number);
    if (!array_reserve(&index->requests, index->requests.count + 1, err))
        return false;
    index->requests.items[index->requests.count++] = r;
    index->tally += r.checksum;
    return true;
}

/* The tally proves only the whole list. The index lets one request be verified alone. */
static bool update_index(journal *j, transaction *t, error *err) {
    forgotten_index *index = &j->forgotten;
    journal_summary stored;
    if (!journal_get_summary(j, t, &stored, err))
        return false;
    if (index->tally == stored.tallies[TABLE_FORGOTTEN] && index->requests.count > 0)
        return true;
    index->tally = index->requests.count = 0;
    return tallied_verify(j, t, TABLE_FORGOTTEN, err) &&
           table_visit(t, j->tables[TABLE_FORGOTTEN], index_request, index, err);
}

static listed_request first_in_index(const forgotten_index *index, uint64_t from) {
    size_t low = 0, high = index->requests.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (index->requests.items[middle].number < from)
            low = middle + 1;
        else
            high = middle;
    }
    return low < index->requests.count ? index->requests.items[low]
                                       : (listed_request){.number = NO_RECORD};
}

static bool find_listed(journal *j, transaction *t, uint64_t from, table_entry *entry, error *err) {
    pthread_mutex_lock(&j->forgotten.lock);
    bool ok = update_index(j, t, err);
    listed_request listed = first_in_index(&j->forgotten, from);
    pthread_mutex_unlock(&j->forgotten.lock);
    *entry = (table_entry){.number = listed.number};
    span key = numbered_key(&listed.number);
    if (!ok || listed.number == NO_RECORD)
        return ok;
    return table_get(t, j->tables[TABLE_FORGOTTEN], key, &entry->value, err) &&
           (journal_checksum(TABLE_FORGOTTEN, key, entry->value) == listed.checksum ||
            journal_refuse_table(j, TABLE_FORGOTTEN, err));
}

static bool next_in_list(journal *j, transaction *t, uint64_t from, arena *memory,
                         forget_request *r, error *err) {
    table_entry entry;
    *r = (forget_request){0};
    bool ok = (journal_summarize(j).format >= FIRST_FORMAT_WITH_CHECKSUMS
                   ? find_listed(j, t, from, &entry, err)
                   : find_entry(t, j->tables[TABLE_FORGOTTEN], from, &entry, err)) &&
              (!entry.value.data || forget_request_unpack(entry.value, memory, r, err) ||
               fail_at(err, "%s", database_path(j->db)));
    r->number = entry.number;
    return ok;
}

bool forgotten_next(journal *j, uint64_t from, arena *memory, forget_request *request, error *err) {
    bool has_list = journal_summarize(j).format >= FIRST_FORMAT_WITH_FORGOTTEN;
    transaction t = {0};
    bool ok = transaction_read(&t, j->db, err) &&
              (has_list ? next_in_list(j, &t, from, memory, request, err)
                        : next_among_marks(j, &t, from, memory, request, err) ||
                              fail_at(err, "%s", database_path(j->db)));
    transaction_end(&t);
    return ok;
}

bool journal_list_marked_forgets(journal_change *c, error *err) {
    journal *j = c->journal;
    transaction *t = &c->t;
    arena memory = {0};
    forget_request r;
    bool ok = next_among_marks(j, t, 0, &memory, &r, err);
    while (ok && r.number != NO_RECORD) {
        ok = put_request(c, &r, err);
        arena_reset(&memory);
        ok = ok && next_among_marks(j, t, r.number + 1, &memory, &r, err);
    }
    arena_free(&memory);
    return ok || fail_at(err, "%s", database_path(j->db));
}
