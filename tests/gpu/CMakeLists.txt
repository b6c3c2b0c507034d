# The probes of scripts/gpu-check. They have no run path, so on a GPU they find its driver.
set(CMAKE_SKIP_BUILD_RPATH ON)
foreach(name workloads assumptions)
  add_executable(gpu_${name} ${name}.c)
  set_target_properties(gpu_${name} PROPERTIES OUTPUT_NAME ${name}
                        RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/gpu")
  target_link_libraries(gpu_${name} PRIVATE simulated_driver Threads::Threads)
endforeach()

# gpu-check compiles the tracer against the CUPTI of the GPU's machine. This only checks its source.
find_path(CUPTI_INCLUDE_DIR cupti.h HINTS "${CUDA_INCLUDE_DIR}"
          "${CUDA_INCLUDE_DIR}/../extras/CUPTI/include")
if(CUPTI_INCLUDE_DIR)
  add_library(gpu_tracer OBJECT tracer.c)
  target_include_directories(gpu_tracer SYSTEM PRIVATE "${CUPTI_INCLUDE_DIR}")
endif()
