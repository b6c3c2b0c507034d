# Each NAME.cu becomes build/examples/NAME, with the shared runtime. The target `examples_static`
# adds NAME-static, with nvcc's default runtime, which runs only on a GPU.
if(NOT NVCC)
  message(STATUS "No nvcc: the examples are not built")
  return()
endif()

function(add_example outputs source suffix)
  get_filename_component(name "${source}" NAME_WE)
  set(output "${PROJECT_BINARY_DIR}/examples/${name}${suffix}")
  add_custom_command(
    OUTPUT "${output}"
    COMMAND "${NVCC}" -arch=compute_75 -O1 -g -lineinfo ${ARGN} "${source}" -o "${output}" -ldl
    DEPENDS "${source}" check.h
    COMMENT "Building example ${name}${suffix}"
    VERBATIM)
  set(${outputs} ${${outputs}} "${output}" PARENT_SCOPE)
endfunction()

file(GLOB sources CONFIGURE_DEPENDS *.cu)
foreach(source IN LISTS sources)
  add_example(shared "${source}" "" -cudart shared)
  add_example(static "${source}" -static)
endforeach()
add_example(shared "${CMAKE_CURRENT_SOURCE_DIR}/pipeline.cu" -per-thread -cudart shared
            --default-stream per-thread)
add_custom_target(examples ALL DEPENDS ${shared})
add_custom_target(examples_static DEPENDS ${static})
