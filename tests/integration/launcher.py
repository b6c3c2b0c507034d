"""Launches kernels from a module's image through the driver API.

    launcher.py IMAGE LAUNCHES

LAUNCHES is a file of JSON: a list of [kernel, grid, block, arguments]. An argument is a 32-bit
integer, a float, "buffer" for an allocation, or a list of those for a struct without padding.
"""

import ctypes
import json
import struct
import sys
from pathlib import Path

BUFFER_BYTES = 1 << 28
driver = ctypes.CDLL("libcuda.so.1")


def check(result):
    assert result == 0, f"CUDA error {result}"


def create(function, *arguments):
    made = ctypes.c_void_p()
    check(function(ctypes.byref(made), *arguments))
    return made


def packed(argument, buffers):
    if isinstance(argument, list):
        return b"".join(packed(member, buffers) for member in argument)
    if argument == "buffer":
        return struct.pack("Q", next(buffers).value)
    return struct.pack("f" if isinstance(argument, float) else "i", argument)


def main(image, launches):
    check(driver.cuInit(0))
    check(driver.cuCtxSetCurrent(create(driver.cuDevicePrimaryCtxRetain, 0)))
    module = create(driver.cuModuleLoadData, Path(image).read_bytes())
    buffers = [create(driver.cuMemAlloc_v2, ctypes.c_size_t(BUFFER_BYTES)) for _ in range(4)]
    for kernel, grid, block, arguments in json.loads(Path(launches).read_text()):
        function = create(driver.cuModuleGetFunction, module, kernel.encode())
        unused = iter(buffers)
        values = [packed(argument, unused) for argument in arguments]
        shape = [*(grid + [1, 1])[:3], *(block + [1, 1])[:3]]
        pointers = (ctypes.c_char_p * len(values))(*values)
        check(driver.cuLaunchKernel(function, *shape, 0, None, pointers, None))
    check(driver.cuCtxSynchronize())


main(*sys.argv[1:])
