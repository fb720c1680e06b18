#include "daemon/learning/examples/reader.h"

#include "base/threads/priority.h"
#include "daemon/learning/examples/source.h"
#include "model/features/encoder.h"

struct example_reader {
    event_source source;
    encoded_queue *queue;
    encoder *encoder;
    example_place misfit; /* the last event that did not fit */
    error misfit_cause;
    example_place event; /* that `examples` has; one is enough, since labels come in their order */
    batch examples;
    double kept; /* the share of negatives that its sender kept */
};

void example_set_free(example_set *set) {
    batch_free(&set->batch);
    free(set->origins.items);
}

example_reader *example_reader_create(const model_settings *settings, journal *j, error *err) {
    example_reader *r = memory_zeroed(1, sizeof *r, err);
    if (!r)
        return NULL;
    r->source = event_source_for(j);
    r->misfit = r->event = NO_EVENT;
    r->examples = batch_empty(settings);
    r->encoder = encoder_create(settings, (feature_observer){0}, err);
    if (r->encoder)
        return r;
    example_reader_destroy(r);
    return NULL;
}

void example_reader_destroy(example_reader *r) {
    if (!r)
        return;
    event_source_free(&r->source);
    encoder_destroy(r->encoder);
    batch_free(&r->examples);
    free(r);
}

void example_reader_use(example_reader *r, encoded_queue *queue) {
    r->queue = queue;
}

static bool encode_event(example_reader *r, const passage *p, error *err) {
    r->event = NO_EVENT;
    r->examples.count = 0;
    priority_give_way();
    if (!event_source_decode(&r->source, p, err))
        return false;
    columns *input = &r->source.event.examples;
    double rate = r->source.record.negative_sample_rate;
    r->kept = rate > 0 ? rate : 1;
    input->negative_sample_rate = p->joined ? 0 : rate;
    input->has_any_size = true;
    if (!encoder_append(r->encoder, input, &r->examples, err))
        return false;
    r->event = p->event;
    return true;
}

/* The passage's examples are those from `*first` on. */
static const batch *find_examples(example_reader *r, const passage *p, uint32_t *first,
                                  error *err) {
    const batch *queued =
        r->queue && !p->joined ? encoded_queue_find(r->queue, place_record(p->event), first) : NULL;
    if (queued) {
        *first += place_offset(p->first.place);
        return queued;
    }
    *first = passage_offset_in_event(p);
    if (r->misfit == p->event) {
        *err = r->misfit_cause;
        return NULL;
    }
    if (r->event == p->event || encode_event(r, p, err))
        return &r->examples;
    if (err->kind == ERROR_INVALID) {
        r->misfit = p->event;
        r->misfit_cause = *err;
    }
    return NULL;
}

bool example_reader_take(example_reader *r, const passage *p, uint32_t count, example_set *out,
                         bool *fits, error *err) {
    assert(p->kind == PASSAGE_EXAMPLES && count <= p->rows);
    assert(!p->joined || count == 1);
    batch *b = &out->batch;
    uint32_t first, start = b->count;
    const batch *examples = find_examples(r, p, &first, err);
    *fits = examples != NULL;
    if (!examples)
        return err->kind == ERROR_INVALID;
    if (first + count > examples->count)
        return fail_damaged(err, "it is damaged: it has fewer rows than were counted");
    if (!array_reserve(&out->origins, start + count, err) ||
        !batch_append(b, examples, first, count, err))
        return false;
    for (uint32_t i = 0; i < count; i++)
        out->origins.items[start + i] =
            (example_origin){p->first.place + i, p->time, p->first.suspect};
    if (p->joined) {
        b->labels.items[start] = p->first.clicked;
        if (!p->first.clicked)
            b->weights.items[start] = (float)(b->weights.items[start] / r->kept);
    }
    return true;
}
