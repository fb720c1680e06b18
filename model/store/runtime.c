#include "model/store/runtime.h"

#include "base/cores.h"
#include "base/memory.h"

enum { MOST_THREADS = 1024, USUAL_CACHE_BYTES = 1 << 30 };

static const char *const devices[] = {"auto", "cpu", "cuda", NULL};
const char *const scoring_precision_names[] = {"fp32", "bf16", "int8", NULL};

static bool resolve_threads(void *value, arena *memory, error *err) {
    (void)memory, (void)err;
    uint32_t *threads = value;
    if (*threads == 0)
        *threads = (uint32_t)size_min(cores_available(), MOST_THREADS);
    return true;
}

const field runtime_settings_fields[] = {
    {FIELD(runtime_settings, device, FIELD_CHOICE), .choices = devices},
    {FIELD(runtime_settings, instructions, FIELD_CHOICE), .choices = instruction_set_names},
    {FIELD(runtime_settings, threads, FIELD_COUNT), .min = 1, .max = MOST_THREADS,
     .zero_word = "auto", .finish = resolve_threads},
    {FIELD(runtime_settings, cache_size, FIELD_SIZE), .min = 0x1p10, .max = 0x1p40,
     .zero_word = "auto"},
    {FIELD(runtime_settings, precision, FIELD_CHOICE), .choices = scoring_precision_names},
    {0},
};

model_options runtime_model_options(const runtime_settings *runtime, const backend *device) {
    static const precision_kind kinds[] = {PRECISION_FP32, PRECISION_BF16, PRECISION_INT8};
    size_t cache_bytes = runtime->cache_size > 0 ? runtime->cache_size : USUAL_CACHE_BYTES;
    return (model_options){device, cache_bytes, kinds[runtime->precision]};
}
