#include "cli/journal/export_range.h"

#include "base/log.h"
#include "base/time_text.h"
#include "daemon/journal/search.h"
#include "daemon/rollout/history.h"

#include <inttypes.h>

/* The oldest record that the walk's examples come from, counting only the journal's examples from
 * number `first` on. NO_RECORD if there are none. */
static bool find_oldest_source(journal *j, journal_position from, walk_bounds bounds,
                               uint64_t first, uint64_t *oldest, error *err) {
    walk w = walk_from(j, from, bounds);
    passage p = {.kind = PASSAGE_NOTHING};
    bool new_marks, ok = walk_look(&w, &new_marks, err);
    *oldest = NO_RECORD;
    while (ok && p.kind != PASSAGE_END && (ok = walk_peek(&w, &p, err))) {
        if (p.kind == PASSAGE_EXAMPLES && w.at.examples + p.rows > first)
            *oldest = size_min(*oldest, place_record(p.first.place));
        walk_pass(&w, &p, p.rows);
    }
    ok = ok || fail_at(err, "journal record %" PRIu64, w.at.record);
    walk_free(&w);
    return ok;
}

static bool end_before(journal *j, uint64_t record, const char *why, export_range *r, error *err) {
    uint64_t time = UINT64_MAX;
    if (record != NO_RECORD && !journal_time_of(j, record, &time, err))
        return false;
    if (time < r->until)
        log_info("the export ends at %s, since %s", time_format(time).text, why);
    r->until = size_min(r->until, time);
    return true;
}

static bool find_end(const visit *v, export_wish wish, export_range *r, error *err) {
    journal *j = v->journal;
    uint64_t held = NO_RECORD;
    r->until = size_min(wish.until, v->opened_at);
    if ((v->doubts_backlog && !find_oldest_source(j, r->from, r->bounds, v->learned, &held, err)) ||
        !end_before(j, held,
                    "the daemon holds later feedback back, or has yet to check it (see `clickd "
                    "status`)",
                    r, err) ||
        !end_before(j, journal_summarize(j).open_from, "later impressions may still be clicked", r,
                    err))
        return false;
    r->until = size_max(r->until, wish.since);
    r->bounds.gap_to = NO_RECORD;
    return journal_record_at(j, r->until, &r->bounds.gap_from, err);
}

static bool find_range_since(const visit *v, export_wish wish, export_range *r, error *err) {
    journal_summary held = journal_summarize(v->journal);
    r->from = journal_start_of(held);
    if (wish.has_since && !journal_position_since(v->journal, wish.since, &r->from, err))
        return false;
    if (!wish.has_since && held.whole_since > 0 && wish.until <= held.whole_since)
        return journal_refuse_trimmed(v->journal, err);
    r->bounds.oldest_source = r->from.record;
    r->bounds.passes_trimmed = !wish.has_since;
    r->since = wish.since;
    return find_end(v, wish, r, err);
}

/* A daemon learns in the order of labels, not of receipt. If its checkpoint has learned an example
 * that came after one in the export's way, no time tells what it and the export have together. */
static bool check_end_is_past(journal *j, const char *checkpoint, const export_range *r,
                              error *err) {
    journal_position end;
    uint64_t exported, learned = NO_RECORD;
    if (!find_oldest_source(j, r->from, r->bounds, 0, &exported, err))
        return false;
    if (exported == NO_RECORD)
        return true;
    walk_bounds up_to_it = {r->from.record + 1, r->from.examples,
                            .oldest_source = r->bounds.gap_from};
    if (!journal_position_since(j, r->until, &end, err) ||
        !find_oldest_source(j, end, up_to_it, 0, &learned, err))
        return false;
    return learned == NO_RECORD ||
           fail(
               err, ERROR_PRECONDITION,
               "%s has learned feedback from after %s, where this export has to end, so that would "
               "be learned twice. Export again later, or begin with an earlier snapshot",
               checkpoint, time_format(r->until).text);
}

static bool find_range_after(const visit *v, export_wish wish, const manifest *m, export_range *r,
                             error *err) {
    journal *j = v->journal;
    bool is_own = history_is_own(j, m);
    if (!is_own && !history_read_since(wish.checkpoint, &wish.has_since, &wish.since, err))
        return false;
    if (wish.has_since)
        return find_range_since(v, wish, r, err);
    course c;
    uint64_t needed;
    if (!history_course_to_catch_up(j, wish.checkpoint, m, &c, err) ||
        !course_first_needed(j, c, &needed, err))
        return false;
    r->from = c.from;
    r->bounds.oldest_source = c.oldest_source;
    return find_end(v, wish, r, err) && (!is_own || check_end_is_past(j, wish.checkpoint, r, err));
}

bool export_range_find(const visit *v, export_wish wish, export_range *range, error *err) {
    *range = (export_range){.bounds = WHOLE_JOURNAL};
    if (!wish.checkpoint)
        return find_range_since(v, wish, range, err);
    manifest m;
    bool ok = manifest_read(&m, wish.checkpoint, err) &&
              (find_range_after(v, wish, &m, range, err) ||
               fail_at(err, "cannot export what follows %s", wish.checkpoint));
    manifest_free(&m);
    return ok;
}
