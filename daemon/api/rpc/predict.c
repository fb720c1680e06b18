#include "daemon/api/rpc/handlers.h"

#include "daemon/serving/prediction.h"
#include "model/features/wire_columns.h"

/* Lives in its call's memory. */
typedef struct {
    prediction prediction;
    rpc_call *call;
} predict_call;

static void reply(prediction *p, const prediction_result *result, const error *failure) {
    rpc_call *call = ((predict_call *)p)->call;
    if (failure) {
        rpc_fail(call, failure);
        return;
    }
    Clickd__V1__PredictResponse response = CLICKD__V1__PREDICT_RESPONSE__INIT;
    response.version = (char *)result->version;
    response.step = result->step;
    response.n_scores = result->count;
    response.scores = (float *)result->scores;
    response.unknown_ids = result->unknown_ids;
    response.degraded_ids = result->degraded_ids;
    rpc_reply(call, &response.base);
}

void handle_predict(void *context, rpc_call *call, const ProtobufCMessage *message) {
    served_model *s = &((service *)context)->served;
    const Clickd__V1__PredictRequest *request = (const Clickd__V1__PredictRequest *)message;
    arena *memory = rpc_call_memory(call);
    error err;
    predict_call *own = arena_allocate(memory, 1, sizeof *own, &err);
    if (!own || !served_model_check_name(s, request->model, &err) ||
        !columns_from_request(request, memory, &own->prediction.input, &err)) {
        rpc_fail(call, &err);
        return;
    }
    own->call = call;
    own->prediction.done = reply;
    own->prediction.times.deadline = rpc_call_deadline(call);
    prediction_start(s, lane_of_rpc_call(call), &own->prediction, rpc_call_bytes(call).size);
}
