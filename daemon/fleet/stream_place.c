#include "daemon/fleet/stream_place.h"

#include "base/json/stored.h"
#include "daemon/fleet/lease.h"
#include "daemon/journal/joined_label.h"
#include "daemon/journal/search.h"
#include "model/checkpoint/draft.h"
#include "model/checkpoint/manifest.h"

enum { PLACE_FORMAT = 2 };

typedef struct {
    journal *journal;
    transaction reading;
    stream_id cursor; /* read before `held`, so that no entry falls between them */
    journal_summary held;
} search;

/* The record's payload lasts until the next record is read. */
static bool read_record(search *s, uint64_t number, journal_record *record, error *err) {
    transaction_pause(&s->reading);
    return journal_read(s->journal, &s->reading, number, record, err);
}

static bool has_joined_labels(const journal_record *r) {
    return r->kind == RECORD_LABELS || r->kind == RECORD_OUTCOMES;
}

/* Finds the first record from `*number` on that came from the stream, and the id just before it.
 * Without one, that is as far as the journal has read. */
static bool find_entry(search *s, uint64_t *number, stream_id *before, error *err) {
    *before = s->cursor;
    for (journal_record record; *number < s->held.end; ++*number) {
        if (!read_record(s, *number, &record, err))
            return false;
        if (stream_id_is_set(record.entry)) {
            *before = stream_id_before(record.entry);
            break;
        }
    }
    return true;
}

/* Final labels come in their impressions' order, so the next one names the oldest that waits. */
static bool find_waiting(search *s, journal_position at, stream_place *place, error *err) {
    uint64_t oldest;
    journal_record own = {0};
    if (!journal_reach_of(s->journal, at.record, &oldest, err) ||
        (at.record < s->held.end && !read_record(s, at.record, &own, err)))
        return false;
    example_place first = place_of(oldest, 0);
    if (has_joined_labels(&own) && !joined_label_at(own.payload, at.offset).interim)
        first = joined_label_at(own.payload, at.offset).place;
    uint64_t number = place_record(first);
    bool ok = find_entry(s, &number, &place->waiting_after, err);
    place->waiting_offset = number == place_record(first) ? place_offset(first) : 0;
    return ok;
}

static bool are_of_one_change(const journal_record *earlier, const journal_record *later) {
    return earlier->time == later->time &&
           (!has_joined_labels(earlier) || has_joined_labels(later));
}

/* Goes back to where the change began that `at` lies in. A successor opens windows anew, so its
 * copy of the block has only the examples that came labelled. */
static bool find_block(search *s, journal_position at, stream_place *place, error *err) {
    uint64_t next = at.record;
    if (!find_entry(s, &next, &place->through, err))
        return false;
    journal_record record, later = {0};
    for (uint64_t n = at.record; n >= s->held.first && n < s->held.end; n--, later = record) {
        if (!read_record(s, n, &record, err))
            return false;
        if (record.kind == RECORD_DAMAGED)
            return fail(err, ERROR_UNAVAILABLE,
                        "a damaged record of the journal hides the place in the Redis stream, "
                        "until more has been learned");
        if (n < at.record && !are_of_one_change(&record, &later))
            break;
        if (stream_id_is_set(record.entry)) {
            place->examples +=
                n < at.record ? record.examples : size_min(at.offset, record.examples);
            place->through = stream_id_before(record.entry);
        }
        if (!stream_id_is_set(place->block_end))
            place->block_end = record.last_entry;
    }
    return true;
}

static bool find_place(served_model *owner, journal_position at, stream_place *place, error *err) {
    stream_cursor cursor;
    if (!journal_stream_cursor(owner->journal, owner->keys.stream, &cursor, err))
        return false;
    search s = {.journal = owner->journal, .cursor = stream_id_parse(cursor.text)};
    s.held = journal_summarize(s.journal);
    *place = (stream_place){0};
    bool ok = find_waiting(&s, at, place, err) && find_block(&s, at, place, err);
    transaction_end(&s.reading);
    return ok;
}

static json_t *place_to_json(const char *key, const stream_place *p) {
    return json_pack("{si ss ss sI ss ss sI}", "format", PLACE_FORMAT, "stream", key,
                     "waiting_after", stream_id_format(p->waiting_after).text, "waiting_row",
                     (json_int_t)p->waiting_offset, "through", stream_id_format(p->through).text,
                     "block_end", stream_id_format(p->block_end).text, "rows",
                     (json_int_t)p->examples);
}

static bool save_place(served_model *s, const char *checkpoint, stream_place *place, error *err) {
    manifest m;
    path_buffer path;
    bool ok = manifest_read(&m, checkpoint, err) &&
              find_place(s, m.progress.position, place, err) &&
              path_format(&path, err, "%s/" STREAM_PLACE_FILE, checkpoint) &&
              json_save(place_to_json(s->keys.stream, place), path.text, err);
    manifest_free(&m);
    return ok;
}

static bool holds_lease(void *context) {
    error lapsed;
    return lease_check(((fleet *)context)->lease, &lapsed);
}

static bool add_place(void *context, const char *path, error *err) {
    fleet *f = context;
    stream_place place;
    if (!save_place(f->served, path, &place, err))
        return false;
    f->snapshot_needs_after = stream_place_needs_after(&place);
    return lease_check(f->lease, err);
}

static void keep_stream_from_place(void *context) {
    fleet *f = context;
    lease_keep_from(f->lease, f->snapshot_needs_after);
}

snapshot_hooks stream_place_hooks(fleet *f) {
    return f->lease ? (snapshot_hooks){holds_lease, add_place, keep_stream_from_place, f}
                    : (snapshot_hooks){0};
}

static bool take_id(json_t *document, const char *key, stream_id *id, error *err) {
    const char *text;
    if (!json_take(document, err, "{ss}", key, &text))
        return false;
    *id = stream_id_parse(text);
    return strcmp(stream_id_format(*id).text, text) == 0 ||
           fail(err, ERROR_INVALID, "\"%s\" is no id of a stream's entry", key);
}

bool stream_place_read(const served_model *s, const char *checkpoint, stream_place *place,
                       bool *found, error *err) {
    path_buffer path;
    *found = false;
    if (!path_format(&path, err, "%s/" STREAM_PLACE_FILE, checkpoint))
        return false;
    if (!path_exists(path.text))
        return true;
    json_t *document = json_read_saved(path.text, PLACE_FORMAT, err);
    const char *key;
    if (!document)
        return false;
    bool ok = json_take(document, err, "{ss}", "stream", &key) &&
              take_id(document, "waiting_after", &place->waiting_after, err) &&
              json_take_count(document, "waiting_row", &place->waiting_offset, err) &&
              take_id(document, "through", &place->through, err) &&
              take_id(document, "block_end", &place->block_end, err) &&
              json_take_count(document, "rows", &place->examples, err);
    *found = ok && strcmp(key, s->keys.stream) == 0;
    json_decref(document);
    return ok || fail_at(err, "%s", path.text);
}
