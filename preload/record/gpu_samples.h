/* Samples the devices in use through NVML, on a thread of its own, since NVML blocks on a hung GPU.
 */
#pragma once

enum { GPU_UUID_SIZE = sizeof "GPU-00000000-0000-0000-0000-000000000000" };

/* Once for each device. The first starts the thread. */
void gpu_samples_watch(int device, const char *uuid);

/* Takes a last sample. */
void gpu_samples_stop(void);
