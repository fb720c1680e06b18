#include "daemon/feedback/intake.h"

#include "daemon/fleet/forwarder.h"
#include "daemon/fleet/lease.h"

#include <assert.h>

bool intake_validate(served_model *s, unsigned lane_number, const feedback_event *event,
                     journal_record *record, error *err) {
    if (!served_model_check_name(s, event->model, err))
        return false;
    version *v = serving_acquire(s);
    lane *own = &v->lanes[lane_number];
    assert(lane_number < v->lane_count);
    own->examples.count = 0;
    bool ok = encoder_append(own->encoder, &event->examples, &own->examples, err);
    serving_release(s, v);
    record->examples = event->ids.impressions > 0 ? 0 : event->examples.count;
    record->ids = event->ids;
    record->batch_id = event->batch_id;
    record->negative_sample_rate = event->weights_are_final ? 1 : s->feedback->negative_sample_rate;
    return ok;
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
