/* The config's `runtime` section: where and with how much a process computes. */
#pragma once

#include "base/config/bind.h"
#include "kernels/device.h"
#include "model/settings.h"

typedef struct {
    device_choice device;
    instruction_set instructions;
    uint32_t threads; /* "auto" is resolved when it is bound */
    uint64_t cache_size;
    precision_kind precision;
} runtime_settings;

extern const field runtime_settings_fields[];
