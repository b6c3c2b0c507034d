# Finds what the products are built from. Libraries are static, so that the products relocate.

find_package(Threads REQUIRED)

find_program(NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES bin)
if(NVCC)
  get_filename_component(toolkit "${NVCC}" REALPATH)
  get_filename_component(toolkit "${toolkit}/../.." ABSOLUTE)
endif()
find_path(CUDA_INCLUDE_DIR cuda.h HINTS ENV CUDA_HOME ENV CUDA_PATH "${toolkit}" /usr/local/cuda
          PATH_SUFFIXES include REQUIRED)
include_directories(SYSTEM "${CUDA_INCLUDE_DIR}")

# static_library(NAME) defines the target static::NAME for libNAME.a.
function(static_library name)
  find_library(STATIC_${name} "lib${name}.a" REQUIRED)
  set_property(GLOBAL APPEND PROPERTY STATIC_LIBRARY_FILES "${STATIC_${name}}")
  add_library(static::${name} STATIC IMPORTED GLOBAL)
  set_target_properties(static::${name} PROPERTIES IMPORTED_LOCATION "${STATIC_${name}}"
                                                   INTERFACE_LINK_LIBRARIES "${ARGN}")
endfunction()

static_library(sqlite3 m Threads::Threads ${CMAKE_DL_LIBS})
static_library(iberty)
static_library(yajl_s)
static_library(utf8proc)
static_library(z)
static_library(zstd)
static_library(lz4)
static_library(tinfo)
static_library(ncursesw static::tinfo ${CMAKE_DL_LIBS})
static_library(elf static::z static::zstd)
static_library(dw static::elf Threads::Threads)

# The static libdw of elfutils 0.192, which Debian 13 has, lacks some of its own functions.
include(CheckFunctionExists)
set(CMAKE_REQUIRED_LIBRARIES static::dw)
check_function_exists(dwarf_begin_elf STATIC_LIBDW_LINKS)
unset(CMAKE_REQUIRED_LIBRARIES)
add_library(elfutils INTERFACE)
if(STATIC_LIBDW_LINKS)
  target_link_libraries(elfutils INTERFACE static::dw)
else()
  message(NOTICE "The static libdw does not link, so warpline will need the shared one")
  target_link_libraries(elfutils INTERFACE dw elf)
endif()
