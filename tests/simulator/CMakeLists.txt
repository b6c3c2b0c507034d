# The simulated driver and its two companions. They stand in for NVIDIA's binaries, so they are
# never sanitized, and any program can load them.
function(simulator_library target name version)
  add_library(${target} SHARED ${ARGN})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version}
                        LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/simulator")
  target_compile_options(${target} PRIVATE -fno-sanitize=all)
  target_link_options(${target} PRIVATE -fno-sanitize=all
                      "LINKER:-Bsymbolic,--exclude-libs,ALL,-z,nodelete,-z,defs")
endfunction()

set(support "${PROJECT_SOURCE_DIR}/support")

file(GLOB sources CONFIGURE_DEPENDS driver/*.c)
simulator_library(simulated_driver cuda 1 ${sources} "${support}/memory.c")
target_link_libraries(simulated_driver PRIVATE static::zstd static::lz4 Threads::Threads)

simulator_library(simulated_nvml nvidia-ml 1 nvml.c)
target_link_libraries(simulated_nvml PRIVATE simulated_driver)
set_target_properties(simulated_driver simulated_nvml PROPERTIES C_VISIBILITY_PRESET hidden)

file(GLOB sources CONFIGURE_DEPENDS runtime/*.c)
simulator_library(simulated_runtime cudart 13 ${sources} "${support}/memory.c" "${support}/map.c")
target_link_libraries(simulated_runtime PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(simulated_runtime PRIVATE
                    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/runtime/exports.map")
# A call stack must show the runtime call, as it does with NVIDIA's runtime.
target_compile_options(simulated_runtime PRIVATE -fno-optimize-sibling-calls)
