#include "daemon/feedback/intake.h"

#include "daemon/fleet/forwarder.h"
#include "daemon/fleet/lease.h"

#include <assert.h>

enum { MOST_KEPT_BYTES = 16 << 20 };

/* Ids with weights would give weights to all their neighbours, as the journal's copy would not. */
static void keep(kept_examples *kept, const version *v, const batch *examples) {
    if (kept->version == 0) {
        kept->examples = batch_empty(v->model->settings);
        kept->version = v->record.file;
    }
    bool is_alike =
        kept->version == v->record.file &&
        (kept->examples.count == 0 || kept->examples.has_id_weights == examples->has_id_weights);
    size_t bytes = encoded_bytes(&kept->examples) + batch_id_count(examples) * sizeof(uint64_t);
    error does_without;
    kept->has_gaps = kept->has_gaps || !is_alike || bytes > MOST_KEPT_BYTES ||
                     !batch_append(&kept->examples, examples, 0, examples->count, &does_without);
}

bool intake_validate(served_model *s, unsigned desk_number, const feedback_event *event,
                     journal_record *record, kept_examples *kept, error *err) {
    if (!served_model_check_name(s, event->model, err))
        return false;
    record->examples = event->ids.impressions > 0 ? 0 : event->examples.count;
    record->ids = event->ids;
    record->batch_id = event->batch_id;
    record->negative_sample_rate = event->weights_are_final ? 1 : s->feedback->negative_sample_rate;
    columns input = event->examples;
    input.negative_sample_rate = record->negative_sample_rate;
    version *v = serving_acquire(s);
    desk *own = &v->desks[desk_number];
    assert(desk_number < v->desk_count);
    own->examples.count = 0;
    bool ok = encoder_append(own->encoder, &input, &own->examples, err);
    if (ok && kept && v->learning && record->examples > 0)
        keep(kept, v, &own->examples);
    serving_release(s, v);
    return ok;
}

void intake_hand_over(served_model *s, kept_examples *kept, const journal_batch *appended) {
    if (kept->examples.count == 0 || kept->has_gaps)
        return;
    version *v = serving_acquire(s);
    if (v->record.file == kept->version) {
        encoded_queue_add(learning_encoded(v->learning), kept->examples, appended);
        *kept = (kept_examples){0};
    }
    serving_release(s, v);
}

void kept_examples_free(kept_examples *kept) {
    batch_free(&kept->examples);
    *kept = (kept_examples){0};
}

bool intake_keep_ids(journal_record *r, arena *memory, error *err) {
    size_t count = r->ids.impressions + r->ids.clicks;
    uint64_t *hashes = arena_allocate(memory, count, sizeof *hashes, err);
    if (!hashes)
        return false;
    r->ids.hashes = memcpy(hashes, r->ids.hashes, count * sizeof *hashes);
    if (r->batch_id.size == 0)
        return true;
    r->batch_id.data = arena_copy(memory, r->batch_id, err);
    return r->batch_id.data != NULL;
}

bool intake_submit(fleet *f, journal_batch *events, error *err) {
    assert(events->done && (f->forwarder || f->served->writer));
    if (f->forwarder)
        return forwarder_submit(f->forwarder, events, err);
    return !lease_is_lost(f->lease, err) && journal_writer_submit(f->served->writer, events, err);
}
