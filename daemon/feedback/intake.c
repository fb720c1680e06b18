#include "daemon/feedback/intake.h"

bool intake_validate(service *s, unsigned lane_number, const feedback_event *event,
                     journal_record *record, error *err) {
    if (!service_check_model(s, event->model, err))
        return false;
    version *v = serving_acquire(&s->serving);
    lane *own = &v->lanes[lane_number];
    own->examples.rows = 0;
    bool ok = encoder_append(own->encoder, &event->examples, &own->examples, err);
    serving_release(&s->serving, v);
    record->rows = event->ids.impressions > 0 ? 0 : event->examples.rows;
    record->ids = event->ids;
    record->batch_id = event->batch_id;
    record->negative_sample_rate = s->context.learning.settings->negative_sample_rate;
    return ok;
}
