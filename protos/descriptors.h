/* The served contracts as serialised FileDescriptorProtos, for reflection. Both calls leave the
 * file in the arena, or fail with ERROR_NOT_FOUND. */
#pragma once

#include "base/arena.h"

/* "clickd/v1/predictor.proto" */
bool descriptor_of_file(const char *name, arena *memory, span *file, error *err);

/* The file that declares a service, method, message, field or enum: "clickd.v1.Column.ids". */
bool descriptor_of_symbol(const char *symbol, arena *memory, span *file, error *err);
