/* Picks the back end that a process computes on. */
#pragma once

#include "kernels/cpu/cpu.h"

typedef enum { DEVICE_AUTO, DEVICE_CPU, DEVICE_CUDA } device_choice;

/* Loads the CUDA plug-in: $CLICKD_CUDA_PLUGIN, or else libclickd_cuda.so beside the program. */
const backend *device_open_cuda(error *err);

/* DEVICE_AUTO takes the GPU only if a short self-test against the CPU passes, and logs what it
 * chose and why. DEVICE_CUDA fails rather than fall back. */
const backend *device_open(device_choice choice, instruction_set instructions, error *err);
