# Toolchain file: Debian's cross compiler, with arm64 libraries from .cache/aarch64, where
# `scripts/test aarch64` unpacks them.

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L /usr/aarch64-linux-gnu)

get_filename_component(libraries "${CMAKE_CURRENT_LIST_DIR}/../.cache/aarch64" ABSOLUTE)
set(CMAKE_FIND_ROOT_PATH "${libraries}")
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_C_STANDARD_INCLUDE_DIRECTORIES "${libraries}/usr/include"
    "${libraries}/usr/include/aarch64-linux-gnu")
