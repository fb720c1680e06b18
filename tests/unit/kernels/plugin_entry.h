/* For tests that open the plug-in in other ways than kernels/device does. */
#pragma once

#include "kernels/backend.h"
#include "tests/unit/check.h"

#include <dlfcn.h>
#include <stdlib.h>

static inline backend_open_function *plugin_entry(void) {
    const char *path = getenv("CLICKD_CUDA_PLUGIN");
    void *library = path ? dlopen(path, RTLD_NOW) : NULL;
    if (!library)
        fail_msg("CLICKD_CUDA_PLUGIN names no plug-in");
    return (backend_open_function *)dlsym(library, BACKEND_OPEN_SYMBOL);
}
