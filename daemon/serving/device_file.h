/* device.json in the state folder: how the trial of `runtime.device: auto` came out. With it, a
 * restart takes the same device, and so gives the same bits. The file only spares a trial, so its
 * failures are only logged. */
#pragma once

#include "daemon/serving/state_folder.h"
#include "model/placement/placement.h"

/* All zeros if there is no such file, or it cannot be used. */
trial_verdict device_file_read(const state_folder *folder);
void device_file_save(const state_folder *folder, const trial_verdict *verdict);
