#include "kernels/device/device.h"

#include "base/log.h"
#include "base/plugin.h"
#include "kernels/selftest/selftest.h"

#include <dlfcn.h>
#include <stdlib.h>

static const char *plugin_override(void) {
    const char *path = getenv("CLICKD_CUDA_PLUGIN");
    return path && path[0] ? path : NULL;
}

static bool find_plugin(path_buffer *plugin, error *err) {
    if (plugin_override())
        return path_format(plugin, err, "%s", plugin_override());
    return plugin_find("libclickd_cuda.so", plugin, err) ||
           (err->kind == ERROR_NOT_FOUND &&
            fail(err, ERROR_FAILED, "this build has no CUDA plug-in; it needs the CUDA toolkit"));
}

static const backend *open_card(uint32_t turn, error *err) {
    path_buffer plugin;
    if (!find_plugin(&plugin, err))
        return NULL;
    void *library = dlopen(plugin.text, RTLD_NOW | RTLD_LOCAL);
    void *entry = library ? dlsym(library, BACKEND_OPEN_SYMBOL) : NULL;
    if (!entry) {
        error_set(err, ERROR_FAILED, "cannot load the CUDA plug-in: %s", dlerror());
        return NULL;
    }
    return ((backend_open_function *)entry)(BACKEND_ABI, turn, err);
}

const backend *device_open_cuda(error *err) {
    return open_card(0, err);
}

/* Asked first, because loading cuBLAS only to find no driver takes a tenth of a second. */
static bool has_driver(error *err) {
    return plugin_override() || dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL) ||
           fail(err, ERROR_FAILED, "no NVIDIA driver is installed");
}

const backend *device_open_tested(device_choice choice, uint32_t turn, const backend *cpu,
                                  error *err) {
    const backend *gpu = choice == DEVICE_CUDA || has_driver(err) ? open_card(turn, err) : NULL;
    if (!gpu || selftest_quick(gpu, cpu, err))
        return gpu;
    if (choice == DEVICE_AUTO)
        log_warning("%s failed its self-test", gpu->description);
    else
        error_add_place(err, "%s failed its self-test", gpu->description);
    return NULL;
}

static const backend *prefer_gpu(const backend *cpu) {
    error reason;
    const backend *gpu = device_open_tested(DEVICE_AUTO, 0, cpu, &reason);
    if (gpu)
        log_info("device: cuda (%s), which passed its self-test", gpu->description);
    else
        log_info("device: cpu (%s), because: %s", cpu->description, reason.message);
    return gpu ? gpu : cpu;
}

const backend *device_open(device_choice choice, instruction_set instructions, error *err) {
    if (choice == DEVICE_CUDA) {
        const backend *gpu = device_open_cuda(err);
        if (!gpu)
            error_add_place(err, "runtime.device is cuda");
        return gpu;
    }
    const backend *cpu = cpu_backend(instructions, err);
    return cpu && choice == DEVICE_AUTO ? prefer_gpu(cpu) : cpu;
}
