/* `clickd export`: the journal's examples with their final labels, for offline training. */
#include "base/log.h"
#include "base/memory.h"
#include "base/privacy.h"
#include "base/span.h"
#include "base/time_text.h"
#include "cli/commands/commands.h"
#include "cli/common/compression.h"
#include "cli/common/output_file.h"
#include "cli/journal/event_text.h"
#include "cli/journal/export_range.h"
#include "daemon/learning/examples/sieve.h"
#include "daemon/learning/examples/source.h"
#include "model/checkpoint/manifest.h"
#include "model/features/values.h"

#include <inttypes.h>
#include <math.h>

/* How long a running daemon gets to check its backlog, before the export ends ahead of that. */
#define PATIENCE_SECONDS 10.0

typedef struct {
    export_wish wish;
    const char *path; /* NULL for standard output */
    compression compression;
    visit visit;
    walk walk;
    sieve *sieve;
    output_file out;
    uint64_t since, examples, clicks;

    event_source source;
    example_place event; /* the one that `source` and `text` are at */
    event_text text;
    arena memory;
} exporter;

static bool read_event(exporter *x, const passage *p, error *err) {
    if (x->event == p->event)
        return true;
    x->event = NO_EVENT;
    if (!event_source_decode(&x->source, p, err) ||
        !event_text_begin(&x->text, &x->source.event.examples, x->source.json, err))
        return false;
    x->event = p->event;
    /* A clock that was set back must not make a new example look learned. */
    x->text.time = time_format(size_max(x->source.record.time, x->since));
    return true;
}

static bool write_example(exporter *x, const passage *p, uint32_t index, error *err) {
    uint32_t example = passage_offset_in_event(p) + index;
    const columns *event = &x->source.event.examples;
    float label = p->first.clicked, weight = 1;
    if ((!p->joined && !value_as_label(event->labels, example, &label, err)) ||
        (event->weights && !value_as_number(event->weights, example, &weight, err)))
        return false;
    weight = isnan(weight) ? 1 : weight;
    if (label == 0 && x->source.record.negative_sample_rate > 0)
        weight = (float)(weight / x->source.record.negative_sample_rate);
    exported_example exported = {example, label > 0, weight, x->walk.at.examples + index};
    event_text_write(&x->text, exported, x->out.stream);
    x->examples++;
    x->clicks += label > 0;
    return output_file_check(&x->out, err);
}

static bool write_passage(exporter *x, passage *p, error *err) {
    if (!sieve_sift(x->sieve, p, err) || (p->kind == PASSAGE_EXAMPLES && !read_event(x, p, err)))
        return (err->kind == ERROR_NOT_FOUND && x->walk.bounds.passes_trimmed) ||
               fail_at(err, "journal record %" PRIu64, place_record(p->first.place));
    for (uint32_t i = 0; p->kind == PASSAGE_EXAMPLES && i < p->rows; i++)
        if (!write_example(x, p, i, err))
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

static bool report(invocation *run, const exporter *x, error *err) {
    const char *until = x->text.until.text;
    if (x->path)
        return invocation_report(run,
                                 json_pack("{sI sI ss}", "examples", (json_int_t)x->examples,
                                           "clicks", (json_int_t)x->clicks, "until", until),
                                 err);
    log_info("exported %" PRIu64 " examples with %" PRIu64 " clicks, received before %s",
             x->examples, x->clicks, until);
    return true;
}

static bool fill_sieve(exporter *x, error *err) {
    journal *j = x->visit.journal;
    uint64_t oldest = size_max(x->walk.bounds.oldest_source, journal_summarize(j).first);
    forget_request r;
    x->sieve = sieve_create(x->text.members.model, j, err);
    for (uint64_t from = 0; x->sieve && forgotten_next(j, from, &x->memory, &r, err);) {
        if (r.number == NO_RECORD)
            return true;
        if (r.end_record > oldest && !sieve_add(x->sieve, &r, err))
            return false;
        from = r.number + 1;
        arena_reset(&x->memory);
    }
    return false;
}

static bool run_export(exporter *x, error *err) {
    export_range range;
    if (!export_range_find(&x->visit, x->wish, &range, err))
        return false;
    x->walk = walk_from(x->visit.journal, range.from, range.bounds);
    x->source = event_source_for(x->visit.journal);
    x->text.members.model = visit_settings(&x->visit);
    x->since = range.since;
    x->text.until = time_format(range.until);
    x->text.journal = journal_summarize(x->visit.journal).id;
    if (!fill_sieve(x, err))
        return false;
    bool ok =
        output_file_open(&x->out, x->path, PRIVATE_FILE, x->compression, err) && write_all(x, err);
    return output_file_finish(&x->out, ok, err);
}

/* Checkpoints are often named by their date, so a word can be both. */
static bool parse_since(invocation *run, export_wish *wish, error *err) {
    const char *word = run->args.flags[FLAG_SINCE];
    bool is_checkpoint;
    error unreadable;
    wish->has_since = invocation_time(run, FLAG_SINCE, &wish->since, err);
    if (!wish->has_since) {
        wish->checkpoint = word;
        return path_exists(word) ||
               fail(err, ERROR_USAGE, "%s; nor is there a checkpoint of that name", err->message);
    }
    if (manifest_look_for(word, &is_checkpoint, &unreadable) && is_checkpoint)
        return fail(err, ERROR_USAGE,
                    "--since: \"%s\" is both a time and a checkpoint; write ./%s or %s", word, word,
                    time_format(wish->since).text);
    return true;
}

/* Any other ending, such as a date or .tmp, promises nothing. */
static const char *const other_formats[] = {
    "csv",     "tsv",  "psv",      "parquet",   "parq",     "pq",     "orc",    "avro", "arrow",
    "feather", "ipc",  "tfrecord", "tfrecords", "ofrecord", "ffm",    "libffm", "svm",  "libsvm",
    "vw",      "npy",  "npz",      "h5",        "hdf5",     "pkl",    "pickle", "xls",  "xlsx",
    "xml",     "yaml", "yml",      "db",        "sqlite",   "duckdb", "gz",     "gzip", "zst",
    "zstd",    "bz2",  "xz",       "lz",        "lz4",      "lzma",   "lzo",    "br",   "snappy",
    "z",       "zz",   "zlib",     "deflate",   "zip",      "7z",     "rar",    "tar",  "tgz"};

/* What follows the last dot of a name, which loses it. Empty without a dot. */
static span take_ending(span *name) {
    const char *dot = memrchr(name->data, '.', name->size);
    size_t kept = dot ? (size_t)(dot - name->data) : name->size;
    span ending = span_after(*name, kept + (dot != NULL));
    name->size = kept;
    return ending;
}

/* The compression that it asks for. A name of another format than JSON Lines is an ERROR_USAGE. */
static bool export_name_read(const char *path, compression *kind, error *err) {
    span name = span_of(basename(path)), ending = take_ending(&name);
    bool is_gzip = span_is_any_case(ending, "gz") || span_is_any_case(ending, "gzip");
    bool is_zstd = span_is_any_case(ending, "zst") || span_is_any_case(ending, "zstd");
    *kind = is_gzip ? COMPRESSION_GZIP : is_zstd ? COMPRESSION_ZSTD : COMPRESSION_NONE;
    if (*kind != COMPRESSION_NONE)
        ending = take_ending(&name);
    for (size_t i = 0; i < COUNT_OF(other_formats); i++)
        if (span_is_any_case(ending, other_formats[i]))
            return fail(err, ERROR_USAGE,
                        "%s: an export is JSON Lines, and cannot be written as .%s; end its name "
                        "in .jsonl, .jsonl.gz or .jsonl.zst",
                        path, other_formats[i]);
    return true;
}

static bool parse_arguments(invocation *run, exporter *x, error *err) {
    const char *path = run->args.flags[FLAG_OUT];
    if ((run->args.flags[FLAG_SINCE] && !parse_since(run, &x->wish, err)) ||
        !invocation_time(run, FLAG_UNTIL, &x->wish.until, err))
        return false;
    if (x->wish.until < x->wish.since)
        return fail(err, ERROR_USAGE, "--until is before --since");
    x->path = path && strcmp(path, "-") != 0 ? path : NULL;
    return !x->path || export_name_read(x->path, &x->compression, err);
}

bool command_export(invocation *run, error *err) {
    exporter x = {.wish.until = UINT64_MAX, .event = NO_EVENT};
    if (!parse_arguments(run, &x, err))
        return false;
    bool ok = visit_open(&x.visit, run->args.flags[FLAG_STATE], PATIENCE_SECONDS, err) &&
              run_export(&x, err) && report(run, &x, err);
    event_source_free(&x.source);
    walk_free(&x.walk);
    sieve_destroy(x.sieve);
    event_text_free(&x.text);
    arena_free(&x.memory);
    visit_close(&x.visit);
    return ok;
}
