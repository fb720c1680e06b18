/* The back ends that unit tests run on. */
#pragma once

#include "kernels/device/device.h"
#include "tests/unit/check.h"

/* CUDA if $CLICKD_CUDA_PLUGIN names a plug-in, real or emulated; otherwise the CPU. */
static inline const backend *backend_under_test(void) {
    error err;
    const char *plugin = getenv("CLICKD_CUDA_PLUGIN");
    const backend *b =
        plugin && plugin[0] ? device_open_cuda(&err) : cpu_backend(INSTRUCTIONS_AUTO, &err);
    assert_ok(b);
    return b;
}

static inline stream *new_stream(const backend *b) {
    error err;
    stream *s = b->stream_create(b, 1, &err);
    assert_ok(s);
    return s;
}
