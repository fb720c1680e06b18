/* How the daemon and its model present themselves in the Open Inference Protocol. */
#pragma once

#include "daemon/serving/served_model.h"

#define SERVER_NAME "clickd"
#define BINARY_EXTENSION "binary_tensor_data"
#define OUTPUT_NAME "scores"
#define OUTPUT_TYPE "FP32"

/* A tensor whose shape has `rank` sizes, all of them free. */
typedef struct {
    const char *name, *datatype;
    unsigned rank;
} tensor_metadata;

typedef struct {
    const char *version;
    tensor_metadata *inputs, output;
    size_t input_count;
} model_metadata;

/* ERROR_NOT_FOUND unless a request for that model and version is for what serves now. */
bool check_model_ready(served_model *s, const char *model_name, const char *version_name,
                       error *err);

/* Fails as check_model_ready does. The metadata lives in the arena. */
bool describe_model(served_model *s, const char *model_name, const char *version_name,
                    arena *memory, model_metadata *out, error *err);
