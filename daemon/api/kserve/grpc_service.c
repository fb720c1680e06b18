#include "daemon/api/kserve/handlers.h"

#include "daemon/api/kserve/infer_request.h"
#include "daemon/api/kserve/metadata.h"
#include "daemon/serving/prediction.h"

void handle_server_live(void *context, rpc_call *call, const ProtobufCMessage *request) {
    (void)context, (void)request;
    Inference__ServerLiveResponse response = INFERENCE__SERVER_LIVE_RESPONSE__INIT;
    response.live = true;
    rpc_reply(call, &response.base);
}

void handle_server_ready(void *context, rpc_call *call, const ProtobufCMessage *request) {
    (void)request;
    Inference__ServerReadyResponse response = INFERENCE__SERVER_READY_RESPONSE__INIT;
    response.ready = atomic_load(&((service *)context)->process.ready);
    rpc_reply(call, &response.base);
}

void handle_model_ready(void *context, rpc_call *call, const ProtobufCMessage *message) {
    const Inference__ModelReadyRequest *request = (const Inference__ModelReadyRequest *)message;
    service *s = context;
    error reason;
    Inference__ModelReadyResponse response = INFERENCE__MODEL_READY_RESPONSE__INIT;
    response.ready = atomic_load(&s->process.ready) &&
                     check_model_ready(&s->served, request->name, request->version, &reason);
    rpc_reply(call, &response.base);
}

void handle_server_metadata(void *context, rpc_call *call, const ProtobufCMessage *request) {
    (void)context, (void)request;
    Inference__ServerMetadataResponse response = INFERENCE__SERVER_METADATA_RESPONSE__INIT;
    response.name = (char *)SERVER_NAME;
    response.version = (char *)CLICKD_VERSION;
    response.n_extensions = 1;
    response.extensions = &(char *){(char *)BINARY_EXTENSION};
    rpc_reply(call, &response.base);
}

typedef Inference__ModelMetadataResponse__TensorMetadata wire_metadata;

static wire_metadata **list_tensors(const tensor_metadata *tensors, size_t count, arena *memory,
                                    error *err) {
    static const int64_t any_size[] = {-1, -1};
    wire_metadata **list = arena_allocate(memory, count, sizeof *list, err);
    wire_metadata *items = list ? arena_allocate(memory, count, sizeof *items, err) : NULL;
    for (size_t i = 0; items && i < count; i++) {
        list[i] = &items[i];
        inference__model_metadata_response__tensor_metadata__init(list[i]);
        items[i].name = (char *)tensors[i].name;
        items[i].datatype = (char *)tensors[i].datatype;
        items[i].n_shape = tensors[i].rank;
        items[i].shape = (int64_t *)any_size;
    }
    return items ? list : NULL;
}

void handle_model_metadata(void *context, rpc_call *call, const ProtobufCMessage *message) {
    const Inference__ModelMetadataRequest *request =
        (const Inference__ModelMetadataRequest *)message;
    service *s = context;
    arena *memory = rpc_call_memory(call);
    error err;
    model_metadata m;
    Inference__ModelMetadataResponse response = INFERENCE__MODEL_METADATA_RESPONSE__INIT;
    if (describe_model(&s->served, request->name, request->version, memory, &m, &err)) {
        response.inputs = list_tensors(m.inputs, m.input_count, memory, &err);
        response.outputs = list_tensors(&m.output, 1, memory, &err);
    }
    if (!response.inputs || !response.outputs) {
        rpc_fail(call, &err);
        return;
    }
    response.name = (char *)s->served.name;
    response.platform = (char *)SERVER_NAME;
    response.versions = &(char *){(char *)m.version};
    response.n_versions = response.n_outputs = 1;
    response.n_inputs = m.input_count;
    rpc_reply(call, &response.base);
}

typedef struct {
    prediction prediction;
    rpc_call *call;
    const char *model, *id;
} infer_call;

typedef struct {
    Inference__ModelInferResponse__ParametersEntry entry;
    Inference__InferParameter value;
} count_parameter;

static Inference__ModelInferResponse__ParametersEntry *set_count(count_parameter *p,
                                                                 const char *name, uint64_t count) {
    inference__infer_parameter__init(&p->value);
    p->value.parameter_choice_case = INFERENCE__INFER_PARAMETER__PARAMETER_CHOICE_INT64_PARAM;
    p->value.int64_param = (int64_t)count;
    inference__model_infer_response__parameters_entry__init(&p->entry);
    p->entry.key = (char *)name;
    p->entry.value = &p->value;
    return &p->entry;
}

static void reply(prediction *p, const prediction_result *result, const error *failure) {
    const infer_call *own = (const infer_call *)p;
    if (failure) {
        rpc_fail(own->call, failure);
        return;
    }
    Inference__ModelInferResponse__InferOutputTensor output, *outputs[] = {&output};
    inference__model_infer_response__infer_output_tensor__init(&output);
    output.name = (char *)OUTPUT_NAME;
    output.datatype = (char *)OUTPUT_TYPE;
    output.shape = &(int64_t){result->count};
    count_parameter counts[3];
    Inference__ModelInferResponse__ParametersEntry *parameters[] = {
        set_count(&counts[0], "step", result->step),
        set_count(&counts[1], "unknown_ids", result->unknown_ids),
        set_count(&counts[2], "degraded_ids", result->degraded_ids)};
    Inference__ModelInferResponse response = INFERENCE__MODEL_INFER_RESPONSE__INIT;
    response.model_name = (char *)own->model;
    response.model_version = (char *)result->version;
    response.id = (char *)own->id;
    response.parameters = parameters;
    response.n_parameters = COUNT_OF(parameters);
    response.outputs = outputs;
    response.raw_output_contents = &(ProtobufCBinaryData){
        sizeof(float) * result->count, (uint8_t *)(result->count ? (void *)result->scores : "")};
    output.n_shape = response.n_outputs = response.n_raw_output_contents = 1;
    rpc_reply(own->call, &response.base);
}

void handle_model_infer(void *context, rpc_call *call, const ProtobufCMessage *message) {
    const Inference__ModelInferRequest *wire = (const Inference__ModelInferRequest *)message;
    service *s = context;
    arena *memory = rpc_call_memory(call);
    error err;
    infer_request request;
    infer_call own = {
        {.done = reply, .deadline = rpc_call_deadline(call)}, call, s->served.name, wire->id};
    if (infer_request_from_message(wire, memory, &request, &err) &&
        infer_request_columns(&request, &s->served, memory, &own.prediction.input, &err))
        prediction_run(&s->served, desk_of_rpc_call(call), &own.prediction);
    else
        rpc_fail(call, &err);
}
