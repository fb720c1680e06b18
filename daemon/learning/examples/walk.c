#include "daemon/learning/examples/walk.h"

walk walk_from(journal *j, journal_position at, walk_bounds bounds) {
    return (walk){j, bounds, at, .record.number = NO_RECORD, .source = NO_RECORD};
}

void walk_free(walk *w) {
    transaction_end(&w->reading);
    marks_free(&w->marks);
    free(w->payload.items);
}

static const mark *next_mark(const walk *w) {
    return w->next_mark < w->marks.marks.count ? &w->marks.marks.items[w->next_mark] : NULL;
}

static bool mark_is_due(const walk *w) {
    return next_mark(w) && next_mark(w)->at.examples <= w->at.examples;
}

static void pass_mark(walk *w) {
    assert(next_mark(w));
    if (next_mark(w)->kind == MARK_SKIP)
        w->skip_before = size_max(w->skip_before, next_mark(w)->record);
    w->next_mark++;
}

void walk_seek(walk *w, journal_position at) {
    w->at = at;
    w->next_mark = w->skip_before = 0;
    while (next_mark(w) && next_mark(w)->at.examples < at.examples)
        pass_mark(w);
}

bool walk_look(walk *w, bool *new_marks, error *err) {
    journal_summary held = journal_summarize(w->journal);
    w->end = held.end;
    *new_marks = held.end_mark != w->end_mark;
    if (!*new_marks)
        return true;
    if (!marks_read(w->journal, &w->marks, err))
        return false;
    if (w->bounds.relives_from > 0)
        marks_relive(&w->marks, w->bounds.relives_from);
    w->end_mark = held.end_mark;
    walk_seek(w, w->at);
    return true;
}

static bool record_is_read(const walk *w) {
    return w->record.number == w->at.record;
}

static bool is_at_the_bound(const walk *w) {
    return w->at.record >= w->bounds.end_record || (w->at.examples >= w->bounds.end_examples &&
                                                    record_is_read(w) && w->record.examples > 0);
}

bool walk_has_more(const walk *w) {
    journal_summary held = journal_summarize(w->journal);
    return held.end_mark != w->end_mark || mark_is_due(w) ||
           (w->at.record < held.end && !is_at_the_bound(w));
}

static bool keep_payload(walk *w, journal_record *r, error *err) {
    if (record_is_event(r->kind))
        r->payload = (span){0};
    if (!array_reserve(&w->payload, r->payload.size, err))
        return false;
    if (r->payload.size > 0)
        r->payload.data = memcpy(w->payload.items, r->payload.data, r->payload.size);
    return true;
}

static bool read_record(walk *w, error *err) {
    journal_record record;
    w->record.number = NO_RECORD;
    bool ok = journal_read(w->journal, &w->reading, w->at.record, &record, err) &&
              keep_payload(w, &record, err);
    transaction_pause(&w->reading);
    if (ok)
        w->record = record;
    return ok;
}

static bool pass_trimmed(walk *w, error *err) {
    journal_position start;
    if (!w->bounds.passes_trimmed || err->kind != ERROR_NOT_FOUND ||
        !journal_find_start(w->journal, &start, err))
        return false;
    walk_seek(w, start);
    return true;
}

/* A walk may begin among damaged records, so it goes by where their examples end. */
static uint64_t examples_in_record(const walk *w) {
    uint64_t end = w->record.examples_before + w->record.examples;
    if (w->record.kind == RECORD_DAMAGED)
        return w->at.offset + (end - size_min(end, w->at.examples));
    return record_is_event(w->record.kind) ? w->record.examples
                                           : joined_label_count(w->record.payload);
}

static bool is_left_out(const walk *w, uint64_t source) {
    return source < size_max(w->skip_before, w->bounds.oldest_source) ||
           (source >= w->bounds.gap_from && source < w->bounds.gap_to);
}

/* A source that has been trimmed is for its reader to deal with. */
static bool look_at_source(walk *w, uint64_t number, error *err) {
    if (w->source == number)
        return true;
    journal_record source;
    bool is_read = journal_read(w->journal, &w->reading, number, &source, err);
    transaction_pause(&w->reading);
    if (!is_read && err->kind != ERROR_NOT_FOUND)
        return false;
    w->source = number;
    w->source_is_damaged = is_read && source.kind == RECORD_DAMAGED;
    return true;
}

static bool describe_label(walk *w, passage *p, error *err) {
    p->joined = true;
    p->first = joined_label_at(w->record.payload, w->at.offset);
    p->rows = 1;
    uint64_t source = place_record(p->first.place);
    p->event = place_of(source, 0);
    if (p->first.interim)
        return true;
    p->kind = PASSAGE_LEFT_OUT;
    if (is_left_out(w, source))
        return true;
    if (!look_at_source(w, source, err))
        return false;
    p->kind = w->source_is_damaged ? PASSAGE_DAMAGED : PASSAGE_EXAMPLES;
    return true;
}

static void describe_examples(const walk *w, passage *p) {
    uint64_t stop =
        size_min(w->bounds.end_examples, next_mark(w) ? next_mark(w)->at.examples : UINT64_MAX);
    p->rows = (uint32_t)size_min(examples_in_record(w) - w->at.offset, stop - w->at.examples);
    p->first.place = place_of(w->at.record, (uint32_t)w->at.offset);
    p->kind = w->record.kind == RECORD_DAMAGED ? PASSAGE_DAMAGED
              : is_left_out(w, w->at.record)   ? PASSAGE_LEFT_OUT
                                               : PASSAGE_EXAMPLES;
    bool is_packed = w->record.kind == RECORD_JSON_PACK;
    p->event = is_packed ? p->first.place : place_of(w->at.record, 0);
    p->rows = is_packed ? 1 : p->rows;
}

static bool describe_record(walk *w, passage *p, error *err) {
    assert(record_is_read(w) && !mark_is_due(w));
    *p = (passage){PASSAGE_NOTHING, .time = w->record.time};
    bool has_more = w->at.offset < examples_in_record(w);
    switch (w->record.kind) {
    case RECORD_PROTOBUF:
    case RECORD_JSON:
    case RECORD_JSON_PACK:
    case RECORD_DAMAGED:
        if (has_more)
            describe_examples(w, p);
        return true;
    case RECORD_LABELS:
    case RECORD_OUTCOMES:
        return !has_more || describe_label(w, p, err);
    case RECORD_SETTINGS:
    case RECORD_FLUSH:
        p->settings = w->record.payload;
        p->kind = w->record.kind == RECORD_SETTINGS && w->at.record >= w->bounds.settings_from
                      ? PASSAGE_SETTINGS
                      : PASSAGE_FLUSH;
        return true;
    }
    return fail(err, ERROR_FAILED, "it has the unknown kind %d; upgrade clickd", w->record.kind);
}

bool walk_peek(walk *w, passage *p, error *err) {
    *p = (passage){.kind = PASSAGE_END};
    while (!mark_is_due(w)) {
        if (w->at.record >= w->end || is_at_the_bound(w))
            return true;
        if (record_is_read(w))
            return describe_record(w, p, err);
        if (!read_record(w, err) && !pass_trimmed(w, err))
            return false;
    }
    *p = (passage){PASSAGE_MARK, .mark = next_mark(w)};
    return true;
}

void walk_pass(walk *w, const passage *p, uint32_t count) {
    assert(count <= p->rows);
    if (p->kind == PASSAGE_MARK)
        pass_mark(w);
    if (p->kind == PASSAGE_MARK || p->kind == PASSAGE_END)
        return;
    w->at.offset += count;
    w->at.examples += w->record.examples > 0 ? count : 0;
    if (p->rows > 0 && w->at.offset < examples_in_record(w))
        return;
    w->bytes_passed += w->record.bytes;
    w->at.record++;
    w->at.offset = 0;
}
