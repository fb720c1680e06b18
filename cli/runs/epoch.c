#include "cli/runs/epoch.h"

#include "base/formula.h"

#include "base/clock.h"
#include "base/stop_signal.h"
#include "cli/common/ticker.h"

#include <inttypes.h>

bool no_stop_signal(error *err) {
    return !stop_signal_arrived() || fail(err, ERROR_UNAVAILABLE, "stopped by a signal");
}

static bool open_source(epoch *e, path_list data, const model_settings *settings, bool quiet,
                        error *err) {
    e->batch.examples = batch_empty(settings);
    e->batch_size = settings->train.batch_size;
    bool ok = source_open(&e->source, data, settings, true, e->reading, err);
    e->source.quiet = quiet;
    return ok;
}

bool epoch_open(epoch *e, path_list data, const model_settings *settings, uint64_t number,
                error *err) {
    const train_settings *train = &settings->train;
    *e = (epoch){.activity = "training"};
    if (train->epochs > 1)
        snprintf(e->activity, sizeof e->activity, "epoch %" PRIu64 " of %u", number + 1,
                 train->epochs);
    snprintf(e->reading, sizeof e->reading, train->shuffle ? "%s, shuffling" : "%s", e->activity);
    return open_source(e, data, settings, number > 0, err) &&
           (!train->shuffle || shuffle_init(&e->shuffle, train, number, err));
}

void epoch_close(epoch *e) {
    if (e->shown > e->started)
        fputs(CLEAR_LINE, stderr);
    source_close(&e->source);
    shuffle_free(&e->shuffle);
    batch_free(&e->batch.examples);
    free(e->batch.origins.items);
}

static void add_to_fingerprint(fingerprint *f, const batch *b) {
    size_t count = b->count;
    const span parts[] = {
        {(const char *)b->numbers.items, count * b->numbers_per_example * sizeof(float)},
        {(const char *)b->offsets.items, (count * b->fields + 1) * sizeof(uint32_t)},
        {(const char *)b->ids.items, batch_id_count(b) * sizeof(uint64_t)},
        {(const char *)b->labels.items, count * sizeof(float)},
        {(const char *)b->weights.items, count * sizeof(float)}};
    for (size_t i = 0; count > 0 && i < COUNT_OF(parts); i++)
        f->hash = hash_at(f->hash, hash_bytes(parts[i].data, parts[i].size));
    for (size_t i = 0; b->has_id_weights && i < batch_id_count(b); i++)
        if (b->id_weights.items[i] != 1.0f)
            f->hash = hash_at(f->hash, i << 32 | bits_of_float(b->id_weights.items[i]));
    f->examples += count;
}

static bool append_block(placed_batch *b, const example_source *source, error *err) {
    uint32_t before = b->examples.count, count = source->examples.count;
    if (!array_reserve(&b->origins, (size_t)before + count, err))
        return false;
    for (uint32_t i = 0; i < count; i++)
        b->origins.items[before + i] = source->examples_read + source->bad_rows - count + i;
    return batch_append(&b->examples, &source->examples, 0, count, err);
}

/* A signal is looked for afterwards, since it may have ended the writer of a pipe in mid-row. */
static bool read_batch(epoch *e, error *err) {
    batch *b = &e->batch.examples;
    bool ok;
    b->count = 0;
    do
        ok = source_next_block(&e->source, e->batch_size - b->count, err) &&
             append_block(&e->batch, &e->source, err);
    while (ok && e->source.examples.count > 0 && b->count < e->batch_size);
    if (ok)
        add_to_fingerprint(&e->read, b);
    return no_stop_signal(err) && ok;
}

static bool fill_shuffle(epoch *e, error *err) {
    do {
        if (!read_batch(e, err) || !shuffle_add(&e->shuffle, &e->batch, err))
            return false;
    } while (e->batch.examples.count > 0);
    e->started = e->shown = clock_seconds();
    return true;
}

/* The source has ended, so its own progress line no longer moves. */
static void show_progress_of_shuffled(epoch *e) {
    double now = clock_seconds(), done = (double)e->examples, rate = done / (now - e->started);
    if (!e->source.activity || now < e->shown + 0.25 || e->examples == 0)
        return;
    e->shown = now;
    fprintf(
        stderr, CLEAR_LINE "%s: %" PRIu64 " of %" PRIu64 " examples, %.0f a second, %.0f s left",
        e->activity, e->examples, e->read.examples, rate, ((double)e->read.examples - done) / rate);
}

static bool take_shuffled(epoch *e, error *err) {
    if (e->examples == 0 && !fill_shuffle(e, err))
        return false;
    show_progress_of_shuffled(e);
    return shuffle_take(&e->shuffle, e->batch_size, &e->batch, err) && no_stop_signal(err);
}

bool epoch_next(epoch *e, error *err) {
    if (!(e->shuffle.sorter ? take_shuffled(e, err) : read_batch(e, err)))
        return false;
    e->examples += e->batch.examples.count;
    return true;
}

bool data_survey_take(path_list data, const model_settings *settings, bool quiet,
                      data_survey *survey, error *err) {
    epoch e = {.reading = "checking the data"};
    const batch *b = &e.batch.examples;
    *survey = (data_survey){0};
    bool ok = open_source(&e, data, settings, quiet, err);
    while (ok && (ok = read_batch(&e, err)) && b->count > 0)
        for (uint32_t i = 0; i < b->count; i++)
            survey->has_weight |= b->weights.items[i] > 0;
    survey->print = e.read;
    epoch_close(&e);
    return ok;
}
