/* Protobuf messages to and from bytes, in an arena. Wraps protobuf-c. */
#pragma once

#include "base/arena.h"

#include <protobuf-c/protobuf-c.h>

/* NULL on failure: ERROR_INVALID for bytes that are no such message, or that pass the arena's
 * limit. Set a limit for bytes from outside, since a small message can unpack to a large one. */
ProtobufCMessage *message_unpack(const ProtobufCMessageDescriptor *type, span bytes, arena *memory,
                                 error *err);

bool message_pack(const ProtobufCMessage *message, arena *memory, span *bytes, error *err);
