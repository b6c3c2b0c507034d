/* Describes a kernel launch, in three steps of an operation. */
#pragma once

#include "preload/record/operation.h"

/* Notes what was asked for. */
void launch_prepare(struct operation *operation, CUfunction function, const struct shape *shape);

/* Once the device is known: names the kernel if this thread has launched it there before. */
void launch_recall(struct operation *operation);

/* After the driver has accepted it: finds out about a new kernel, and samples the arguments. */
void launch_describe(struct operation *operation, void **parameters, void **extra);

/* After the driver has refused it: names the kernel without asking about a handle that may be bad.
 */
void launch_describe_refused(struct operation *operation);
