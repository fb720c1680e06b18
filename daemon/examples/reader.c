#include "daemon/examples/reader.h"

#include "daemon/feedback/event.h"
#include "model/features/encoder.h"

#include <math.h>

/* Labels come in the order of their sources, and need the first slot alone. Corrections come in
 * any order, so the small sources among them get slots of their own. */
enum { SLOTS = 65, MOST_ROWS_TO_KEEP = 1024 };

/* Near 1 the weight has no bound. */
#define HIGHEST_CORRECTED_SCORE 0.99f

typedef struct {
    uint64_t record;
    batch rows;
    double kept;
} decoded_source;

struct example_reader {
    journal *journal;
    encoder *encoder;
    transaction reading;
    arena memory;
    uint64_t misfit; /* the last record that did not fit */
    error misfit_cause;
    decoded_source slots[SLOTS];
};

void example_set_free(example_set *set) {
    batch_free(&set->batch);
    free(set->origins.items);
}

float correction_weight(const example_origin *o, float score) {
    float p = isnan(score) ? 0 : fminf(score, HIGHEST_CORRECTED_SCORE);
    return o->weight * (1 + p / ((1 - p) * (float)o->kept));
}

example_reader *example_reader_create(const model_settings *settings, journal *j, error *err) {
    example_reader *r = memory_zeroed(1, sizeof *r, err);
    if (!r)
        return NULL;
    r->journal = j;
    r->memory = event_arena();
    r->misfit = NO_RECORD;
    for (size_t i = 0; i < SLOTS; i++)
        r->slots[i] = (decoded_source){NO_RECORD, .rows = batch_empty(settings)};
    r->encoder = encoder_create(settings, (feature_watcher){0}, err);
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
    for (size_t i = 0; i < SLOTS; i++)
        batch_free(&r->slots[i].rows);
    free(r);
}

static decoded_source *own_slot(example_reader *r, uint64_t record) {
    return &r->slots[1 + record % (SLOTS - 1)];
}

static decoded_source *decode(example_reader *r, const passage *p, error *err) {
    journal_record record;
    feedback_event event;
    arena_reset(&r->memory);
    if (!journal_read(r->journal, &r->reading, place_record(p->first.place), &record, err) ||
        !event_decode(record.kind, record.payload, &r->memory, &event, err))
        return NULL;
    bool apart = p->first.role == ROLE_CORRECTION && event.examples.rows <= MOST_ROWS_TO_KEEP;
    decoded_source *source = apart ? own_slot(r, record.number) : r->slots;
    source->record = NO_RECORD;
    source->rows.rows = 0;
    source->kept = record.negative_sample_rate > 0 ? record.negative_sample_rate : 1;
    event.examples.negative_sample_rate = p->joined ? 0 : record.negative_sample_rate;
    if (!encoder_append(r->encoder, &event.examples, &source->rows, err))
        return NULL;
    source->record = record.number;
    return source;
}

static decoded_source *find_source(example_reader *r, const passage *p, error *err) {
    uint64_t record = place_record(p->first.place);
    if (r->slots->record == record)
        return r->slots;
    if (own_slot(r, record)->record == record)
        return own_slot(r, record);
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

bool example_reader_take(example_reader *r, const passage *p, uint32_t rows, example_set *out,
                         bool *fits, error *err) {
    const decoded_source *source = find_source(r, p, err);
    *fits = source != NULL;
    if (!source)
        return err->kind == ERROR_INVALID;
    batch *b = &out->batch;
    uint32_t first = place_row(p->first.place), start = b->rows;
    if (first + rows > source->rows.rows)
        return fail(err, ERROR_FAILED, "it is damaged: it has fewer rows than were counted");
    if (!array_reserve(&out->origins, start + rows, err) ||
        !batch_append(b, &source->rows, first, rows, err))
        return false;
    for (uint32_t i = 0; i < rows; i++)
        out->origins.items[start + i] = (example_origin){
            p->first.place + i,          p->time,     p->first.role, p->first.suspect,
            b->weights.items[start + i], source->kept};
    if (p->joined) {
        b->labels.items[start] = p->first.clicked;
        b->weights.items[start] = origin_weight(&out->origins.items[start], p->first.clicked);
    }
    return true;
}
