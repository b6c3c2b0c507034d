"""Usage: two_cublas.py FOLDER...

Opens NVIDIA's cuBLAS from each folder, privately, and makes calls that fail for want of a handle.
Each library's log says which was reached. With LAUNCH set, a log's callback launches a kernel, as
the library would have.
"""

import ctypes
import os
import re
import sys
from ctypes import CFUNCTYPE, POINTER, byref, c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path

BF16, FP32, COMPUTE_32F, TRANSPOSE_A, BATCH, ERRORS, EVERY_CALL = 14, 0, 68, 3, 5, 1, 5
PTX = b".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry kernel()\n{\nret;\n}\n"


def launch():
    driver = ctypes.CDLL("libcuda.so.1")
    context, module, kernel = c_void_p(), c_void_p(), c_void_p()
    driver.cuInit(0)
    driver.cuDevicePrimaryCtxRetain(byref(context), 0)
    driver.cuCtxSetCurrent(context)
    driver.cuModuleLoadData(byref(module), PTX)
    driver.cuModuleGetFunction(byref(kernel), module, b"kernel")
    assert driver.cuLaunchKernel(kernel, 1, 1, 1, 32, 1, 1, 0, None, None, None) == 0


class Library:
    def __init__(self, folder):
        (path,) = Path(folder).glob("libcublas.so.??")
        self.major = int(path.suffix[1:])
        self.lt = ctypes.CDLL(str(path.with_name(f"libcublasLt.so.{self.major}")))
        self.blas = ctypes.CDLL(str(path))
        self.callbacks = (
            CFUNCTYPE(None, c_char_p)(self.log_line),
            CFUNCTYPE(None, c_int, c_char_p, c_char_p)(lambda _, name, __: self.log(name)),
        )
        self.blas.cublasLoggerConfigure(1, 0, 0, None)
        self.blas.cublasSetLoggerCallback(self.callbacks[0])
        self.lt.cublasLtLoggerOpenFile(os.devnull.encode())
        self.lt.cublasLtLoggerSetCallback(self.callbacks[1])

    def log_line(self, line):
        for function in re.findall(rb"function \w+ (\w+)\(", line):
            self.log(function)

    def log(self, function):
        print(self.major, function.decode())
        if "LAUNCH" in os.environ and function.endswith((b"gemm_v2", b"Matmul")):
            launch()

    def layout(self, rows, columns):
        made = c_void_p()
        self.lt.cublasLtMatrixLayoutCreate(byref(made), BF16, *map(c_int64, (rows, columns, rows)))
        self.lt.cublasLtMatrixLayoutSetAttribute(made, BATCH, byref(c_int(3)), c_size_t(4))
        return made

    def multiply(self, log_level):
        m, n, k, zero = self.major, 32, 64, POINTER(c_int)(c_int(0))
        print(self.blas.cublasSgemm_v2(None, 0, 0, m, n, k, zero, None, m, None, k, zero, None, m))
        product, a, b, d = c_void_p(), self.layout(k, m), self.layout(k, n), self.layout(m, n)
        self.lt.cublasLtMatmulDescCreate(byref(product), COMPUTE_32F, FP32)
        self.lt.cublasLtMatmulDescSetAttribute(product, TRANSPOSE_A, byref(c_int(1)), c_size_t(4))
        self.lt.cublasLtLoggerSetLevel(log_level)
        matrices = (zero, None, a, None, b, zero, None, d, None, d)
        print(self.lt.cublasLtMatmul(None, product, *matrices, None, None, c_size_t(0), None))


if __name__ == "__main__":
    libraries = [Library(folder) for folder in sys.argv[1:]]
    for level in (ERRORS, EVERY_CALL):
        for library in libraries:
            library.multiply(level)
