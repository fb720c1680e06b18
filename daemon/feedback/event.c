#include "daemon/feedback/event.h"

#include "model/features/json_event.h"
#include "protos/message.h"

enum { LARGEST_DECODED_EVENT = 256 << 20 };

arena event_arena(void) {
    return (arena){.limit = LARGEST_DECODED_EVENT};
}

static bool refuse_unjoined(error *err) {
    return fail(err, ERROR_PRECONDITION,
                "this clickd does not join impressions to clicks; send examples with labels");
}

bool event_from_message(const Clickd__V1__Feedback *message, arena *memory, feedback_event *event,
                        error *err) {
    if (message->n_impression_ids > 0 || message->n_click_ids > 0)
        return refuse_unjoined(err);
    event->batch_id = (span){(const char *)message->batch_id.data, message->batch_id.len};
    event->model = message->model;
    return columns_from_feedback(message, memory, &event->examples, err);
}

static bool decode_json(span text, arena *memory, feedback_event *event, error *err) {
    json_event parsed;
    if (!json_event_parse(text, memory, &parsed, err))
        return false;
    if (parsed.impression.size > 0 || parsed.click.size > 0)
        return refuse_unjoined(err);
    *event = (feedback_event){parsed.examples, parsed.batch_id, ""};
    return parsed.examples.labels || fail(err, ERROR_INVALID, "the label is missing");
}

bool event_decode(record_kind kind, span payload, arena *memory, feedback_event *event,
                  error *err) {
    if (payload.size > LARGEST_EVENT)
        return fail(err, ERROR_INVALID, "the event has %zu bytes; the limit is %d", payload.size,
                    LARGEST_EVENT);
    if (kind == RECORD_JSON)
        return decode_json(payload, memory, event, err);
    const ProtobufCMessage *message =
        message_unpack(&clickd__v1__feedback__descriptor, payload, memory, err);
    return message && event_from_message((const Clickd__V1__Feedback *)message, memory, event, err);
}
