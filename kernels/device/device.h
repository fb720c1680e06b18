/* Picks the back end that a process computes on. */
#pragma once

#include "kernels/cpu/cpu.h"

typedef enum { DEVICE_AUTO, DEVICE_CPU, DEVICE_CUDA } device_choice;

/* Loads the CUDA plug-in: $CLICKD_CUDA_PLUGIN, or else libclickd_cuda.so beside the program. Opens
 * the first card. */
const backend *device_open_cuda(error *err);

/* Opens the card at `turn`, as backend.h counts them, if it passes a short self-test against `cpu`.
 * For DEVICE_AUTO, a failed self-test is also logged as a warning. */
const backend *device_open_tested(device_choice choice, uint32_t turn, const backend *cpu,
                                  error *err);

/* For measuring a device; a user's model goes through model/placement. DEVICE_AUTO takes the GPU if
 * it passes the self-test, and logs what it chose and why. DEVICE_CUDA fails rather than fall back.
 */
const backend *device_open(device_choice choice, instruction_set instructions, error *err);
