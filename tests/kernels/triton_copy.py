#!/usr/bin/env python3
"""Compiles triton_copy.cubin, which is kept beside this file. Needs Triton 3.9 and no GPU."""

import sys
from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def strided_copy(target, source, stride, count, BLOCK: tl.constexpr):
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(source + index * stride, mask=index < count)  # strided access
    tl.store(target + index, values * 2.0, mask=index < count)


if __name__ == "__main__":
    # A relative name keeps the folder that it was built in out of the cubin.
    function = strided_copy.fn
    function.__code__ = function.__code__.replace(co_filename="triton_copy.py")
    strided_copy.file_name = "triton_copy.py"
    types = {"target": "*fp32", "source": "*fp32", "stride": "i32", "count": "i32"}
    source = ASTSource(strided_copy, types | {"BLOCK": "constexpr"}, {"BLOCK": 128})
    cubin = triton.compile(source, target=GPUTarget("cuda", 80, 32)).asm["cubin"]
    Path(sys.argv[0]).with_suffix(".cubin").write_bytes(cubin)
