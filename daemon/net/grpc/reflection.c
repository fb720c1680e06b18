#include "daemon/net/grpc/routes.h"

#include "protos/descriptors.h"
#include "protos/grpc/reflection/v1/reflection.pb-c.h"

typedef Grpc__Reflection__V1__ServerReflectionRequest question;
typedef Grpc__Reflection__V1__ServerReflectionResponse answer;
#define ASKS(name) GRPC__REFLECTION__V1__SERVER_REFLECTION_REQUEST__MESSAGE_REQUEST_##name
#define TELLS(name) GRPC__REFLECTION__V1__SERVER_REFLECTION_RESPONSE__MESSAGE_RESPONSE_##name
#define TYPE(name) (&grpc__reflection__v1__##name##__descriptor)

static void *new_message(const ProtobufCMessageDescriptor *type, arena *memory, error *err) {
    void *message = arena_allocate(memory, 1, type->sizeof_message, err);
    if (message)
        protobuf_c_message_init(type, message);
    return message;
}

static bool tell_services(const rpc_catalog *catalog, answer *out, arena *memory, error *err) {
    Grpc__Reflection__V1__ListServiceResponse *list =
        new_message(TYPE(list_service_response), memory, err);
    if (!list)
        return false;
    list->n_service = catalog->service_count;
    list->service = arena_allocate(memory, list->n_service, sizeof *list->service, err);
    if (!list->service)
        return false;
    for (size_t i = 0; i < list->n_service; i++) {
        list->service[i] = new_message(TYPE(service_response), memory, err);
        if (!list->service[i])
            return false;
        list->service[i]->name = (char *)catalog->services[i];
    }
    out->message_response_case = TELLS(LIST_SERVICES_RESPONSE);
    out->list_services_response = list;
    return true;
}

static bool tell_file(span file, answer *out, arena *memory, error *err) {
    Grpc__Reflection__V1__FileDescriptorResponse *files =
        new_message(TYPE(file_descriptor_response), memory, err);
    ProtobufCBinaryData *bytes = arena_allocate(memory, 1, sizeof *bytes, err);
    if (!files || !bytes)
        return false;
    *bytes = (ProtobufCBinaryData){file.size, (uint8_t *)file.data};
    files->n_file_descriptor_proto = 1;
    files->file_descriptor_proto = bytes;
    out->message_response_case = TELLS(FILE_DESCRIPTOR_RESPONSE);
    out->file_descriptor_response = files;
    return true;
}

/* The contracts are all proto3, whose messages cannot be extended. */
static bool tell_no_extensions(char *type, answer *out, arena *memory, error *err) {
    Grpc__Reflection__V1__ExtensionNumberResponse *numbers =
        new_message(TYPE(extension_number_response), memory, err);
    if (!numbers)
        return false;
    numbers->base_type_name = type;
    out->message_response_case = TELLS(ALL_EXTENSION_NUMBERS_RESPONSE);
    out->all_extension_numbers_response = numbers;
    return true;
}

static bool tell_failure(const error *failure, answer *out, arena *memory, error *err) {
    Grpc__Reflection__V1__ErrorResponse *response = new_message(TYPE(error_response), memory, err);
    if (!response)
        return false;
    response->error_code = (int32_t)core_status_of(failure->kind);
    response->error_message = arena_copy(memory, span_of(failure->message), err);
    out->message_response_case = TELLS(ERROR_RESPONSE);
    out->error_response = response;
    return response->error_message != NULL;
}

static bool tell(const rpc_catalog *catalog, const question *in, answer *out, arena *memory,
                 error *err) {
    span file;
    switch (in->message_request_case) {
    case ASKS(LIST_SERVICES):
        return tell_services(catalog, out, memory, err);
    case ASKS(FILE_BY_FILENAME):
        return descriptor_of_file(in->file_by_filename, memory, &file, err) &&
               tell_file(file, out, memory, err);
    case ASKS(FILE_CONTAINING_SYMBOL):
        return descriptor_of_symbol(in->file_containing_symbol, memory, &file, err) &&
               tell_file(file, out, memory, err);
    case ASKS(ALL_EXTENSION_NUMBERS_OF_TYPE):
        return descriptor_of_symbol(in->all_extension_numbers_of_type, memory, &file, err) &&
               tell_no_extensions(in->all_extension_numbers_of_type, out, memory, err);
    case ASKS(FILE_CONTAINING_EXTENSION):
        return fail(err, ERROR_NOT_FOUND, "there are no extensions");
    default:
        return fail(err, ERROR_INVALID, "the request asks for nothing");
    }
}

/* A question that has no answer gets an error as its response, and the stream goes on. */
static const ProtobufCMessage *answer_question(const rpc_catalog *catalog,
                                               const ProtobufCMessage *request, arena *memory,
                                               error *err) {
    answer *out = new_message(TYPE(server_reflection_response), memory, err);
    if (!out)
        return NULL;
    out->original_request = (question *)request;
    out->valid_host = out->original_request->host;
    error failure;
    bool ok = tell(catalog, out->original_request, out, memory, &failure) ||
              tell_failure(&failure, out, memory, err);
    return ok ? &out->base : NULL;
}

const rpc_stream_method rpc_reflection = {
    .request_type = TYPE(server_reflection_request),
    .answer = answer_question,
};
