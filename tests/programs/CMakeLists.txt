# Each NAME.c is a driver-API program, build/programs/NAME. Each libNAME.c is a shared
# library beside them. None has a run path: LD_LIBRARY_PATH chooses the driver.
set(CMAKE_SKIP_BUILD_RPATH ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/programs")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/programs")
add_link_options(LINKER:--as-needed)

file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source IN LISTS sources)
  get_filename_component(name "${source}" NAME_WE)
  if(name MATCHES "^lib")
    add_library(program_${name} SHARED "${source}")
  else()
    add_executable(program_${name} "${source}")
  endif()
  set_target_properties(program_${name} PROPERTIES OUTPUT_NAME ${name} PREFIX "")
  target_link_libraries(program_${name} PRIVATE simulated_driver Threads::Threads ${CMAKE_DL_LIBS})
endforeach()
