#include "protos/message.h"

typedef struct {
    arena *memory;
    error *err;
    bool ran_out;
} arena_source;

static void *take_from_arena(void *context, size_t size) {
    arena_source *source = context;
    void *block = arena_allocate(source->memory, size, 1, source->err);
    source->ran_out |= !block;
    return block;
}

static void leave_in_arena(void *context, void *block) {
    (void)context;
    (void)block;
}

ProtobufCMessage *message_unpack(const ProtobufCMessageDescriptor *type, span bytes, arena *memory,
                                 error *err) {
    arena_source source = {.memory = memory, .err = err};
    ProtobufCAllocator allocator = {take_from_arena, leave_in_arena, &source};
    ProtobufCMessage *message =
        protobuf_c_message_unpack(type, &allocator, bytes.size, (const uint8_t *)bytes.data);
    if (source.ran_out) {
        error_add_place(err, "cannot unpack a %s", type->name);
        return NULL;
    }
    if (!message)
        error_set(err, ERROR_INVALID, "the bytes are not a %s", type->name);
    return message;
}

bool message_pack(const ProtobufCMessage *message, arena *memory, span *bytes, error *err) {
    uint8_t *data = arena_allocate(memory, protobuf_c_message_get_packed_size(message), 1, err);
    if (!data)
        return false;
    *bytes = (span){(const char *)data, protobuf_c_message_pack(message, data)};
    return true;
}
