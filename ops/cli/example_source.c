#include "ops/cli/example_source.h"

#include "base/clock.h"
#include "ops/cli/ticker.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define SECONDS_BETWEEN_UPDATES 0.25

bool source_open(example_source *s, path_list data, const model_settings *settings, bool labelled,
                 const char *activity, error *err) {
    double now = clock_seconds();
    *s = (example_source){.examples = batch_empty(settings),
                          .activity = isatty(STDERR_FILENO) ? activity : NULL,
                          .started = now,
                          .shown = now};
    s->encoder = encoder_create(settings, (feature_watcher){0}, err);
    s->reader = s->encoder ? reader_open(data.paths, data.count, settings, labelled, err) : NULL;
    return s->reader != NULL;
}

void source_close(example_source *s) {
    if (s->shown > s->started)
        fputs(CLEAR_LINE, stderr);
    if (s->reader)
        reader_close(s->reader);
    encoder_destroy(s->encoder);
    batch_free(&s->examples);
}

static void show_progress(example_source *s) {
    double now = s->activity ? clock_seconds() : 0;
    if (!s->activity || now < s->shown + SECONDS_BETWEEN_UPDATES)
        return;
    s->shown = now;
    double elapsed = now - s->started, share = reader_progress(s->reader);
    fprintf(stderr, CLEAR_LINE "%s: %" PRIu64 " rows, %.0f a second", s->activity, s->rows,
            (double)s->rows / elapsed);
    if (share > 0)
        fprintf(stderr, ", %.0f%%, %.0f s left", 100 * share, elapsed * (1 - share) / share);
}

static bool append_block(example_source *s, uint32_t most, error *err) {
    if (!reader_next(s->reader, most, &s->block, err) ||
        (s->block.rows > 0 && !encoder_append(s->encoder, &s->block, &s->examples, err)))
        return false;
    s->rows += s->block.rows;
    show_progress(s);
    return true;
}

bool source_next_block(example_source *s, uint32_t most, error *err) {
    s->examples.rows = 0;
    return append_block(s, most, err);
}

bool source_next_batch(example_source *s, uint32_t size, error *err) {
    s->examples.rows = 0;
    do {
        if (!append_block(s, size - s->examples.rows, err))
            return false;
    } while (s->block.rows > 0 && s->examples.rows < size);
    return true;
}
