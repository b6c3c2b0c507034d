/* Samples the utilisation, clocks and power of the devices in use, through NVML.
 *
 * It has a thread of its own, since NVML blocks on a hung GPU. These functions are for the
 * program's threads. */
#pragma once

/* Once. NVML adds exit handlers as it starts, and the last one added runs first. So the new thread
 * adds `exit_handler` again after them. */
void gpu_samples_start(void (*exit_handler)(void));

/* If NVML is starting, waits for that, up to --exit-wait. */
void gpu_samples_await_start(void);

/* The same, but only until --exit-wait after NVML began to start. Adding an exit handler takes a
 * lock of the C library, and a child that is forked at that moment would hang in `exit`. */
void gpu_samples_before_fork(void);

/* Takes a last sample, and stops the thread. */
void gpu_samples_stop(void);
