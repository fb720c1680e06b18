#include "cli/offline/example_source.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/time_text.h"
#include "cli/common/ticker.h"
#include "cli/readers/cells/wanted.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define SECONDS_BETWEEN_UPDATES 0.25

enum { MOST_SKIPS_LOGGED = 5 };

bool source_open(example_source *s, path_list data, const model_settings *settings, bool labelled,
                 const char *activity, error *err) {
    double now = clock_seconds();
    *s = (example_source){.data = data,
                          .settings = settings,
                          .examples = batch_empty(settings),
                          .activity =
                              isatty(STDERR_FILENO) && team_leads(data.ranks) ? activity : NULL,
                          .started = now,
                          .shown = now};
    reader_options options = {labelled, data.group, data.skip_bad_rows, data.ranks,
                              data.keeps_order};
    s->encoder = encoder_create(settings, (feature_observer){0}, err);
    s->reader = s->encoder ? reader_open(data.paths, data.count, settings, options, err) : NULL;
    return s->reader != NULL;
}

void source_close(example_source *s) {
    if (s->shown > s->started)
        fputs(CLEAR_LINE, stderr);
    reader_close(s->reader);
    encoder_destroy(s->encoder);
    batch_free(&s->examples);
    free(s->groups.items);
    block_pool_free(&s->pool);
}

static void show_progress(example_source *s) {
    double now = s->activity ? clock_seconds() : 0;
    if (!s->activity || now < s->shown + SECONDS_BETWEEN_UPDATES)
        return;
    s->shown = now;
    double elapsed = now - s->started, share = reader_progress(s->reader);
    fprintf(stderr, CLEAR_LINE "%s: %" PRIu64 " examples, %.0f a second", s->activity,
            s->examples_read, (double)s->examples_read / elapsed);
    if (share > 0)
        fprintf(stderr, ", %.0f%%, %.0f s left", 100 * share, elapsed * (1 - share) / share);
}

static bool encode_groups(example_source *s, error *err) {
    if (!array_reserve(&s->groups, s->block.count, err))
        return false;
    for (uint32_t i = 0; i < s->block.count; i++)
        if (!wanted_read_group(reader_groups(s->reader), i, &s->groups.items[i], err)) {
            err->code = CODE_BAD_EXAMPLE;
            return fail_at(err, "%s:%" PRIu64 ": column %s", s->block.file, s->block.lines[i],
                           s->data.group);
        }
    return true;
}

/* A daemon learns in the order of labels, so what it saves has a place and no time. */
static bool check_place(const example_source *s, error *err) {
    export_times given = s->block.exported;
    journal_position saved = s->data.learned_place;
    return saved.journal == 0 || given.journal != saved.journal || given.place >= saved.examples ||
           fail(err, ERROR_PRECONDITION,
                "%s: this export begins %" PRIu64 " examples before the place where the daemon "
                "saved the checkpoint of --from (export again with --since and that checkpoint; or "
                "to learn these examples even so, remove their key \"journal_place\")",
                s->block.file, saved.examples - given.place);
}

static bool note_export(example_source *s, error *err) {
    uint64_t earliest = s->block.exported.earliest;
    s->until = size_max(s->until, s->block.exported.until);
    return earliest == 0 || earliest >= s->data.learned_until ||
           fail(err, ERROR_PRECONDITION,
                "%s: this export has examples of %s, and the checkpoint of --from has already "
                "learned all up to %s (export again with --since and that checkpoint; or to learn "
                "these examples twice, remove its file \"since\")",
                s->block.file, time_format(earliest).text, time_format(s->data.learned_until).text);
}

static bool encode_block(example_source *s, error *err) {
    s->block.has_any_size = s->data.is_only_scored;
    return sampling_apply(s->data.sampling, &s->block, err) && note_export(s, err) &&
           check_place(s, err) && (!s->data.group || encode_groups(s, err)) &&
           encoder_append(s->encoder, &s->block, &s->examples, err);
}

/* An error has one pair of brackets for all its ways out, so a closing one is reopened. */
static bool suggest_skipping(error *err) {
    char *last = err->message + strlen(err->message) - 1;
    bool reopens = *last == ')';
    if (reopens)
        *last = '\0';
    error_append(err, "%sskip such rows with --skip-bad-rows)", reopens ? "; or " : " (");
    return false;
}

/* The model remembers the weight column of its training files, which others may not have. */
static bool suggest_no_weights(error *err) {
    if (err->code == CODE_NO_WEIGHT_COLUMN)
        error_append(err, "; if every example weighs 1, give --set data.weight=null");
    return false;
}

static void count_skipped(example_source *s, const error *cause) {
    if (++s->bad_rows > MOST_SKIPS_LOGGED + 1 || s->quiet)
        return;
    if (s->shown > s->started)
        fputs(CLEAR_LINE, stderr);
    if (s->bad_rows <= MOST_SKIPS_LOGGED)
        log_warning("skipped %s", cause->message);
    else
        log_warning("further bad rows are only counted");
}

/* The encoder takes all of a block or none, so a block with a bad row is halved until that row is
 * alone in it. */
static bool read_good_examples(example_source *s, uint32_t most, error *err) {
    for (uint32_t count = most;;) {
        bool is_read = reader_next(s->reader, count, &s->block, err);
        if (is_read && (s->block.count == 0 || encode_block(s, err)))
            return true;
        bool is_bad_row = is_read ? err->code == CODE_BAD_EXAMPLE && err->kind == ERROR_INVALID
                                  : reader_refused_a_row(s->reader);
        if (!is_bad_row)
            return suggest_no_weights(err);
        if (!s->data.skip_bad_rows)
            return suggest_skipping(err);
        if (is_read && s->block.count > 1) {
            count = s->block.count / 2;
            reader_unread(s->reader);
        } else {
            count = most;
            count_skipped(s, err);
        }
        show_progress(s);
    }
}

/* Only a rank knows what is odd in its own files, so each may warn here. */
static bool read_own_part(example_source *s, uint32_t most, pooled_block *part, error *err) {
    uint32_t quota = block_pool_quota(&s->pool, s->data.ranks, most);
    uint64_t skipped_before = s->bad_rows;
    s->block.count = 0;
    log_set_quiet(false);
    bool ok = quota == 0 || read_good_examples(s, quota, err);
    log_set_quiet(!team_leads(s->data.ranks));
    *part = (pooled_block){&s->examples, s->data.group ? &s->groups : NULL,
                           s->bad_rows - skipped_before, quota > 0 && s->block.count == 0};
    s->bad_rows = skipped_before;
    return ok;
}

static bool read_together(example_source *s, uint32_t most, error *err) {
    pooled_block block = {0};
    while (s->examples.count == 0 && !block.has_ended) {
        if (!read_own_part(s, most, &block, err) ||
            !block_pool_join(&s->pool, s->data.ranks, &block, err))
            return false;
        s->bad_rows += block.bad_rows;
    }
    return !block.has_ended || reader_end_together(s->reader, err) || suggest_no_weights(err);
}

bool source_next_block(example_source *s, uint32_t most, error *err) {
    assert(most > 0);
    s->examples.count = 0;
    if (!(s->data.ranks ? read_together : read_good_examples)(s, most, err))
        return false;
    s->examples_read += s->examples.count;
    show_progress(s);
    return s->examples_read > 0 || s->bad_rows == 0 ||
           fail(err, ERROR_INVALID,
                "every row is bad, %" PRIu64 " in all (check that the config fits the data)",
                s->bad_rows);
}
