/* Tells whether a large copy to a device sends data that was sent there before. Any thread.
 *
 * It hashes a sample of the source's bytes with their address, and remembers recent hashes in a
 * table of fixed size. Neither the bytes nor the hashes leave the process. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* OPERATION_SAME_DATA or OPERATION_NEW_DATA; or 0 for a small copy, or memory that cannot be read.
 */
uint16_t uploads_compare(uintptr_t source, size_t size, int device);
