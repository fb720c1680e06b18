/* SendFeedback. The worker validates and moves on; the journal's writer replies after its sync. */
#include "daemon/api/rpc/handlers.h"

#include "daemon/feedback/intake.h"

/* Lives in its call's memory. */
typedef struct {
    journal_batch batch;
    journal_record record;
    rpc_call *call;
    error rejection;
} delivery;

static void reply(journal_batch *appended, const error *failure) {
    const delivery *d = (const delivery *)appended;
    if (appended->rejected > 0 || failure) {
        rpc_fail(d->call, appended->rejected > 0 ? &d->rejection : failure);
        return;
    }
    Clickd__V1__FeedbackResponse response = CLICKD__V1__FEEDBACK_RESPONSE__INIT;
    *(d->record.duplicate ? &response.duplicates : &response.accepted) =
        journal_record_items(&d->record);
    rpc_reply(d->call, &response.base);
}

/* A rejection passes through the journal too, which keeps the count. */
void handle_send_feedback(void *context, rpc_call *call, const ProtobufCMessage *request) {
    service *s = context;
    error err;
    arena *memory = rpc_call_memory(call);
    delivery *d = arena_allocate(memory, 1, sizeof *d, &err);
    if (!d) {
        rpc_fail(call, &err);
        return;
    }
    d->call = call;
    d->record = (journal_record){.kind = RECORD_PROTOBUF, .payload = rpc_call_bytes(call)};
    feedback_event event;
    bool valid =
        event_from_message((const Clickd__V1__Feedback *)request, memory, &event, &d->rejection) &&
        intake_validate(&s->served, lane_of_rpc_call(call), &event, &d->record, &d->rejection);
    d->batch = (journal_batch){.records = &d->record,
                               .count = valid && journal_record_items(&d->record) > 0,
                               .rejected = !valid,
                               .done = reply};
    if (!intake_submit(&s->fleet, &d->batch, &err))
        reply(&d->batch, &err);
}
