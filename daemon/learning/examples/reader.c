#include "daemon/learning/examples/reader.h"

#include "daemon/journal/event.h"
#include "model/features/encoder.h"

typedef struct {
    uint64_t record;
    batch examples;
    double kept; /* the share of negatives that its sender kept */
} decoded_source;

struct example_reader {
    journal *journal;
    encoder *encoder;
    transaction reading;
    arena memory;
    uint64_t misfit; /* the last record that did not fit */
    error misfit_cause;
    decoded_source source; /* one is enough, since labels come in the order of their sources */
};

void example_set_free(example_set *set) {
    batch_free(&set->batch);
    free(set->origins.items);
}

example_reader *example_reader_create(const model_settings *settings, journal *j, error *err) {
    example_reader *r = memory_zeroed(1, sizeof *r, err);
    if (!r)
        return NULL;
    r->journal = j;
    r->memory = event_arena();
    r->misfit = NO_RECORD;
    r->source = (decoded_source){NO_RECORD, .examples = batch_empty(settings)};
    r->encoder = encoder_create(settings, (feature_observer){0}, err);
    if (r->encoder)
        return r;
    example_reader_destroy(r);
    return NULL;
}

void example_reader_destroy(example_reader *r) {
    if (!r)
        return;
    transaction_end(&r->reading);
    encoder_destroy(r->encoder);
    arena_free(&r->memory);
    batch_free(&r->source.examples);
    free(r);
}

static decoded_source *decode(example_reader *r, const passage *p, error *err) {
    journal_record record;
    feedback_event event;
    arena_reset(&r->memory);
    if (!journal_read(r->journal, &r->reading, place_record(p->first.place), &record, err) ||
        !event_decode(record.kind, record.payload, &r->memory, &event, err))
        return NULL;
    decoded_source *source = &r->source;
    source->record = NO_RECORD;
    source->examples.count = 0;
    source->kept = record.negative_sample_rate > 0 ? record.negative_sample_rate : 1;
    event.examples.negative_sample_rate = p->joined ? 0 : record.negative_sample_rate;
    event.examples.has_any_size = true;
    if (!encoder_append(r->encoder, &event.examples, &source->examples, err))
        return NULL;
    source->record = record.number;
    return source;
}

static decoded_source *find_source(example_reader *r, const passage *p, error *err) {
    uint64_t record = place_record(p->first.place);
    if (r->source.record == record)
        return &r->source;
    if (r->misfit == record) {
        *err = r->misfit_cause;
        return NULL;
    }
    decoded_source *source = decode(r, p, err);
    transaction_pause(&r->reading);
    if (!source && err->kind == ERROR_INVALID) {
        r->misfit = record;
        r->misfit_cause = *err;
    }
    return source;
}

bool example_reader_take(example_reader *r, const passage *p, uint32_t count, example_set *out,
                         bool *fits, error *err) {
    assert(p->kind == PASSAGE_EXAMPLES && count <= p->rows);
    assert(!p->joined || count == 1);
    const decoded_source *source = find_source(r, p, err);
    *fits = source != NULL;
    if (!source)
        return err->kind == ERROR_INVALID;
    batch *b = &out->batch;
    uint32_t first = place_offset(p->first.place), start = b->count;
    if (first + count > source->examples.count)
        return fail_damaged(err, "it is damaged: it has fewer rows than were counted");
    if (!array_reserve(&out->origins, start + count, err) ||
        !batch_append(b, &source->examples, first, count, err))
        return false;
    for (uint32_t i = 0; i < count; i++)
        out->origins.items[start + i] =
            (example_origin){p->first.place + i, p->time, p->first.suspect};
    if (p->joined) {
        b->labels.items[start] = p->first.clicked;
        if (!p->first.clicked)
            b->weights.items[start] = (float)(b->weights.items[start] / source->kept);
    }
    return true;
}
