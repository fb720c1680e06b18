/* `clickd export`: the journal's examples with their final labels, for offline training. */
#include "base/log.h"
#include "base/time_text.h"
#include "daemon/examples/walk.h"
#include "daemon/feedback/event.h"
#include "daemon/journal/search.h"
#include "model/features/values.h"
#include "ops/cli/commands.h"
#include "ops/journal/event_text.h"
#include "ops/journal/output_file.h"
#include "ops/journal/visit.h"

#include <inttypes.h>
#include <math.h>

typedef struct {
    uint64_t since, until;
    visit visit;
    walk walk;
    output_file out;
    uint64_t examples, clicks;

    journal_record source; /* that `event` was decoded from */
    feedback_event event;
    event_text text;
    transaction reading;
    arena memory;
} exporter;

/* It ends before the first impression that may still be clicked, so that what it leaves out is
 * just what `--since` with its end would bring. */
static bool find_range(exporter *x, bool has_since, error *err) {
    journal *j = x->visit.journal;
    journal_summary held = journal_summarize(j);
    journal_position from = journal_start_of(held);
    uint64_t first_open = UINT64_MAX;
    walk_bounds bounds = WHOLE_JOURNAL;
    if ((held.open_from != NO_RECORD && !journal_time_of(j, held.open_from, &first_open, err)) ||
        (has_since && !journal_position_since(j, x->since, &from, err)))
        return false;
    if (!has_since && held.whole_since > 0 && x->until <= held.whole_since)
        return journal_refuse_trimmed(j, err);
    if (first_open < x->until)
        log_info("impressions since %s may still be clicked, so the export ends there",
                 time_format(first_open).text);
    x->until = size_min(size_min(x->until, x->visit.opened_at), first_open);
    x->until = size_max(x->until, x->since);
    bounds.oldest_source = from.record;
    bounds.gap_to = NO_RECORD;
    bounds.passes_trimmed = !has_since;
    x->walk = walk_from(j, from, bounds);
    return journal_record_at(j, x->until, &x->walk.bounds.gap_from, err);
}

static bool read_source(exporter *x, uint64_t number, error *err) {
    if (x->source.number == number)
        return true;
    x->source.number = NO_RECORD;
    arena_reset(&x->memory);
    journal_record record;
    bool ok = journal_read(x->visit.journal, &x->reading, number, &record, err) &&
              (record.payload.data = arena_copy(&x->memory, record.payload, err));
    transaction_pause(&x->reading);
    if (!ok || !event_decode(record.kind, record.payload, &x->memory, &x->event, err))
        return false;
    span json = record.kind == RECORD_JSON ? record.payload : (span){0};
    if (!event_text_begin(&x->text, &x->event.examples, json, err))
        return false;
    x->source = record;
    return true;
}

static bool write_example(exporter *x, const passage *p, uint32_t row, error *err) {
    const columns *rows = &x->event.examples;
    float label = p->first.clicked, weight = 1;
    if ((!p->joined && !value_as_label(rows->labels, row, &label, err)) ||
        (rows->weights && !value_as_number(rows->weights, row, &weight, err)))
        return false;
    weight = isnan(weight) ? 1 : weight;
    if (label == 0 && x->source.negative_sample_rate > 0)
        weight = (float)(weight / x->source.negative_sample_rate);
    event_text_write(&x->text, row, label > 0, weight, x->out.stream);
    x->examples++;
    x->clicks += label > 0;
    return output_file_check(&x->out, err);
}

static bool write_passage(exporter *x, const passage *p, error *err) {
    if (p->kind != PASSAGE_EXAMPLES)
        return true;
    if (!read_source(x, place_record(p->first.place), err))
        return (err->kind == ERROR_NOT_FOUND && x->walk.bounds.passes_trimmed) ||
               fail_at(err, "journal record %" PRIu64, place_record(p->first.place));
    for (uint32_t i = 0; i < p->rows; i++)
        if (!write_example(x, p, place_row(p->first.place) + i, err))
            return false;
    return true;
}

static bool write_all(exporter *x, error *err) {
    bool new_marks;
    if (!walk_look(&x->walk, &new_marks, err))
        return false;
    for (passage p = {.kind = PASSAGE_NOTHING}; p.kind != PASSAGE_END;) {
        if (!walk_peek(&x->walk, &p, err))
            return fail_at(err, "journal record %" PRIu64, x->walk.at.record);
        if (!write_passage(x, &p, err))
            return false;
        walk_pass(&x->walk, &p, p.rows);
    }
    return true;
}

static void warn_of_traps(const exporter *x) {
    double rate = x->text.model->data.negative_sample_rate;
    if (rate < 1)
        log_warning("the model has data.negative_sample_rate %g, but these weights are already "
                    "corrected: train on them with --set data.negative_sample_rate=1",
                    rate);
    if (x->examples > 0 && x->visit.is_stopped && x->visit.learned < x->walk.at.examples)
        log_warning("learning is paused or halted, and an export does not leave the backlog out; "
                    "if that is bad, first drop it with `clickd resume --skip`");
}

static bool run_export(invocation *run, exporter *x, error *err) {
    const char *path = run->args.flags[FLAG_OUT];
    path = path && strcmp(path, "-") != 0 ? path : NULL;
    x->text.model = visit_settings(&x->visit);
    if (!find_range(x, run->args.flags[FLAG_SINCE] != NULL, err))
        return false;
    bool ok = output_file_open(&x->out, path, err) && write_all(x, err);
    if (!output_file_finish(&x->out, ok, err))
        return false;
    warn_of_traps(x);
    time_text until = time_format(x->until);
    if (path)
        return invocation_report(run,
                                 json_pack("{sI sI ss}", "examples", (json_int_t)x->examples,
                                           "clicks", (json_int_t)x->clicks, "until", until.text),
                                 err);
    log_info("exported %" PRIu64 " examples with %" PRIu64 " clicks, received before %s",
             x->examples, x->clicks, until.text);
    return true;
}

bool command_export(invocation *run, error *err) {
    exporter x = {.until = UINT64_MAX, .source.number = NO_RECORD, .memory = event_arena()};
    if (!invocation_time(run, FLAG_SINCE, &x.since, err) ||
        !invocation_time(run, FLAG_UNTIL, &x.until, err))
        return false;
    if (x.until < x.since)
        return fail(err, ERROR_USAGE, "--until is before --since");
    if (run->args.flags[FLAG_OUT] && !run->args.flags[FLAG_OUT][0])
        return fail(err, ERROR_USAGE, "--out needs a file's name");
    bool ok = visit_open(&x.visit, run->args.flags[FLAG_STATE], err) && run_export(run, &x, err);
    transaction_end(&x.reading);
    walk_free(&x.walk);
    event_text_free(&x.text);
    arena_free(&x.memory);
    visit_close(&x.visit);
    return ok;
}
