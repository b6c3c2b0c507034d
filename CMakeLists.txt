cmake_minimum_required(VERSION 3.21)
project(warpline VERSION 1.0.0 LANGUAGES C ASM
        DESCRIPTION "A CUDA profiler for unmodified programs")

option(WARPLINE_TESTS "Build the simulator, the examples and the tests" ON)
set(WARPLINE_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE WARPLINE_VERSION="${PROJECT_VERSION}")
# ROW of schema/layout.h gives every field a default, and then overrides some.
add_compile_options("$<$<COMPILE_LANGUAGE:C>:-Wall;-Wextra;-Wno-override-init>")
# Each new compiler brings new warnings, which must not stop a user's build.
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_C_COMPILER_VERSION MATCHES "^12\\.")
  add_compile_options("$<$<COMPILE_LANGUAGE:C>:-Werror>")
endif()
if(WARPLINE_SANITIZE)
  add_compile_options(-fsanitize=${WARPLINE_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${WARPLINE_SANITIZE})
endif()
include_directories("${PROJECT_SOURCE_DIR}")
include_directories(SYSTEM "${PROJECT_BINARY_DIR}/generated")

include(cmake/old_glibc.cmake)
include(cmake/dependencies.cmake)
include(cmake/embed.cmake)

add_subdirectory(support)
add_subdirectory(schema)
add_subdirectory(preload)
add_subdirectory(analyzer)
add_subdirectory(packaging)
if(WARPLINE_TESTS)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()
