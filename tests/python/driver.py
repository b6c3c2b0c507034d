"""Calls the driver through ctypes, which lets go of the GIL. It runs on Python 3.9 and later."""

import ctypes
import itertools
import json
import os
import sys

cuda = ctypes.CDLL("libcuda.so.1")
PTX = b".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry tick()\n{\nret;\n}\n"
MEMORY_BYTES = 1 << 20
context, kernel, memory = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
cuda.cuMemsetD8_v2.argtypes = [ctypes.c_void_p, ctypes.c_ubyte, ctypes.c_size_t]
LAUNCH = (kernel, 864, 1, 1, 256, 1, 1, 0, None, None, None)


def start():
    module = ctypes.c_void_p()
    assert cuda.cuInit(0) == 0
    assert cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
    enter()
    assert cuda.cuModuleLoadData(ctypes.byref(module), PTX) == 0
    assert cuda.cuModuleGetFunction(ctypes.byref(kernel), module, b"tick") == 0
    assert cuda.cuMemAlloc_v2(ctypes.byref(memory), ctypes.c_size_t(MEMORY_BYTES)) == 0


def enter():
    assert cuda.cuCtxSetCurrent(context) == 0


class Witness:
    """Writes the interpreter's own idea of its caller's stack to expected.jsonl, and returns a new
    size, by which the test finds the row. It needs no global, so that it works during shutdown."""

    def __init__(self):
        self.file = os.open("expected.jsonl", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self.sizes, self.write, self.frame = itertools.count(1), os.write, sys._getframe
        self.encode, self.has_qualified_names = json.dumps, sys.version_info >= (3, 11)

    def __call__(self, case):
        size, stack, frame = self.sizes.__next__(), [], self.frame(1)
        while frame:
            code = frame.f_code
            name = code.co_qualname if self.has_qualified_names else code.co_name
            stack.append((code.co_filename, name, frame.f_lineno))
            frame = frame.f_back
        self.write(self.file, f"{self.encode((size, case, stack))}\n".encode())
        return size
