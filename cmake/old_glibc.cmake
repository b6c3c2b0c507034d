# With WARPLINE_OLD_GLIBC, builds against that sysroot, so that the products run on old systems.
# Only glibc comes from it: other libraries and their headers are still this system's.

set(WARPLINE_OLD_GLIBC "" CACHE PATH "A sysroot with glibc 2.28, for portable products")
set(GLIBC_CEILING 2.28)

if(WARPLINE_OLD_GLIBC)
  add_compile_options("--sysroot=${WARPLINE_OLD_GLIBC}" -idirafter/usr/include
                      -idirafter/usr/include/${CMAKE_LIBRARY_ARCHITECTURE})
  add_link_options("--sysroot=${WARPLINE_OLD_GLIBC}" "-B${WARPLINE_OLD_GLIBC}/usr/lib64" -pthread)
endif()
