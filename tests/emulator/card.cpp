/* The emulated card and driver, their faults and their counters. */
#include "tests/emulator/internal.h"

#include <cstdio>
#include <cstring>
#include <unistd.h>

namespace emulator {

std::mutex lock;
emulator_counters counters;

bool fault_is(const char *name) {
    const char *fault = getenv(EMULATOR_FAULT_VARIABLE);
    size_t length = strlen(name);
    if (!fault || strncmp(fault, name, length) != 0)
        return false;
    return fault[length] == '\0' || (fault[length] == ':' && access(fault + length + 1, F_OK) == 0);
}

cudaError_t refuse(const char *reason) {
    fprintf(stderr, "CUDA emulator: %s\n", reason);
    return cudaErrorInvalidValue;
}

} // namespace emulator

using namespace emulator;

/* The oldest card that clickd supports. */
constexpr int MAJOR = 7, MINOR = 5;

extern "C" __attribute__((visibility("default"))) void
clickd_emulator_counters(emulator_counters *copy) {
    locked guard(lock);
    *copy = counters;
}

/* As with the real one, a failure leaves the count unwritten. */
cudaError_t cudaGetDeviceCount(int *count) {
    if (fault_is("no_driver") || fault_is("old_driver"))
        return cudaErrorInsufficientDriver;
    if (fault_is("no_device"))
        return cudaErrorNoDevice;
    *count = 1;
    return cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int *driverVersion) {
    *driverVersion = fault_is("no_driver") ? 0 : fault_is("old_driver") ? 11040 : CUDART_VERSION;
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
    if (fault_is("cudaSetDevice"))
        return cudaErrorDevicesUnavailable;
    return device == 0 ? cudaSuccess : refuse("there is one card");
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *prop, int device) {
    *prop = {};
    snprintf(prop->name, sizeof prop->name, "emulated GPU");
    prop->major = MAJOR;
    prop->minor = fault_is("old_card") ? 0 : MINOR;
    return device == 0 ? cudaSuccess : refuse("there is one card");
}

cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attr, int device) {
    if (device != 0 || attr != cudaDevAttrComputeCapabilityMajor)
        return refuse("this attribute is not emulated");
    *value = MAJOR;
    return cudaSuccess;
}

const char *cudaGetErrorString(cudaError_t error) {
    switch (error) {
    case cudaErrorInvalidValue:
        return "invalid argument";
    case cudaErrorMemoryAllocation:
        return "out of memory";
    default:
        return "emulated fault";
    }
}
