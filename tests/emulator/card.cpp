/* The emulated cards and driver, their faults and their counters. */
#include "tests/emulator/internal.h"

#include <algorithm>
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

uint64_t setting(const char *variable, uint64_t otherwise) {
    const char *text = getenv(variable);
    return text ? strtoull(text, nullptr, 10) : otherwise;
}

int architecture() {
    return fault_is("old_card") ? 70 : static_cast<int>(setting(EMULATOR_CARD_VARIABLE, 75));
}

static thread_local int current_card;

int use_card() {
    counters.cards_taken |= uint64_t{1} << current_card;
    return current_card;
}

static int card_count() {
    return static_cast<int>(std::min<uint64_t>(setting(EMULATOR_CARDS_VARIABLE, 1), 64));
}

static cudaError_t check_card(int number) {
    return number >= 0 && number < card_count()
               ? cudaSuccess
               : refuse("there is no card of that number", cudaErrorInvalidDevice);
}

cudaError_t refuse(const char *reason, cudaError_t status) {
    fprintf(stderr, "CUDA emulator: %s\n", reason);
    return status;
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
    *count = card_count();
    return cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int *driverVersion) {
    *driverVersion = fault_is("no_driver") ? 0 : fault_is("old_driver") ? 11040 : CUDART_VERSION;
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
    locked guard(lock);
    if (fault_is("cudaSetDevice"))
        return cudaErrorDevicesUnavailable;
    if (cudaError_t status = check_card(device))
        return status;
    current_card = device;
    use_card();
    return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *prop, int device) {
    *prop = {};
    snprintf(prop->name, sizeof prop->name, "emulated GPU");
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    snprintf(prop->uuid.bytes, sizeof prop->uuid.bytes, "%d of %s", device, visible ? visible : "");
    prop->major = architecture() / 10;
    prop->minor = architecture() % 10;
    return check_card(device);
}

cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attr, int device) {
    if (attr != cudaDevAttrComputeCapabilityMajor)
        return refuse("this attribute is not emulated");
    *value = architecture() / 10;
    return check_card(device);
}

const char *cudaGetErrorString(cudaError_t error) {
    switch (error) {
    case cudaErrorInvalidValue:
        return "invalid argument";
    case cudaErrorMemoryAllocation:
        return "out of memory";
    case cudaErrorMisalignedAddress:
        return "misaligned address";
    case cudaErrorStreamCaptureUnsupported:
        return "operation not permitted when stream is capturing";
    case cudaErrorStreamCaptureInvalidated:
        return "operation failed due to a previous error during capture";
    default:
        return "emulated fault";
    }
}
