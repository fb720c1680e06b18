/* A feedback event, in JSON or as a message. */
#include "daemon/journal/event.h"
#include "tests/fuzz/harness.h"

void fuzz(unsigned choice, span bytes, arena *memory) {
    static const model_settings *settings;
    if (!settings)
        settings = settings_in("model.yaml");
    error err = {0};
    feedback_event event;
    if (!event_decode(choice & 1 ? RECORD_PROTOBUF : RECORD_JSON, bytes, memory, &event, &err)) {
        require_refusal(&err);
        return;
    }
    require(event.ids.impressions == 0 || event.ids.impressions == event.examples.count,
            "each impression has a row");
    encode(settings, &event.examples, false);
}
