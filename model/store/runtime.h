/* The config's `runtime` section: where and with how much a process computes. */
#pragma once

#include "base/config/bind.h"
#include "kernels/device/device.h"
#include "model/store/model.h"

typedef enum { SCORING_FP32, SCORING_BF16, SCORING_INT8 } scoring_precision;
extern const char *const scoring_precision_names[];

typedef struct {
    device_choice device;
    instruction_set instructions;
    uint32_t threads;    /* "auto" is resolved when it is bound */
    uint64_t cache_size; /* 0 for "auto" */
    scoring_precision precision;
} runtime_settings;

extern const field runtime_settings_fields[];

/* Here a cache of "auto" has the size that suits the CPU. model/placement sizes one for a card. */
model_options runtime_model_options(const runtime_settings *runtime, const backend *device);
