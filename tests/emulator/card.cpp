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

int architecture() {
    const char *card = getenv(EMULATOR_CARD_VARIABLE);
    return fault_is("old_card") ? 70 : card ? static_cast<int>(strtol(card, nullptr, 10)) : 75;
}

cudaError_t refuse(const char *reason) {
    fprintf(stderr, "CUDA emulator: %s\n", reason);
    return cudaErrorInvalidValue;
}

} // namespace emulator

using namespace emulator;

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
    prop->major = architecture() / 10;
    prop->minor = architecture() % 10;
    return device == 0 ? cudaSuccess : refuse("there is one card");
}

cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attr, int device) {
    if (device != 0 || attr != cudaDevAttrComputeCapabilityMajor)
        return refuse("this attribute is not emulated");
    *value = architecture() / 10;
    return cudaSuccess;
}

const char *cudaGetErrorString(cudaError_t error) {
    switch (error) {
    case cudaErrorInvalidValue:
        return "invalid argument";
    case cudaErrorMemoryAllocation:
        return "out of memory";
    case cudaErrorMisalignedAddress:
        return "misaligned address";
    default:
        return "emulated fault";
    }
}
