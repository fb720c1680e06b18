/* device.json in the state folder: the device that won the trial of `runtime.device: auto`, or the
 * card that the daemon was last told to use. With it, a restart and a replay take the same device,
 * and so give the same bits. The file only spares a trial, so its failures are only logged. */
#pragma once

#include "daemon/serving/state_folder.h"
#include "model/placement/placement.h"

/* All zeros if there is no such file, or it cannot be used. */
trial_verdict device_file_read(const state_folder *folder);
void device_file_save(const state_folder *folder, const trial_verdict *verdict);

/* What a daemon that starts with this setting keeps of the file. */
trial_verdict device_file_at_start(const state_folder *folder, device_choice setting);
