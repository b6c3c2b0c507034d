/* Describes each device that the program uses, and only those, in the session. */
#pragma once

enum { DEVICE_LIMIT = 64 };

/* On a program's thread. Does nothing after the first time. */
void devices_describe(int device);
