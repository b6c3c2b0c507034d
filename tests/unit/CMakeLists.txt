# Each test_*.c is one cmocka program.
# Those in recorder/ are linked with the parts of the recorder that they use, and the rest with the
# analyzer.
add_library(recorder_parts STATIC)
target_link_libraries(recorder_parts PUBLIC preload_objects)

file(GLOB tests CONFIGURE_DEPENDS test_*.c recorder/test_*.c)
foreach(source IN LISTS tests)
  get_filename_component(name "${source}" NAME_WE)
  add_executable(${name} "${source}")
  if(source MATCHES "/recorder/[^/]*$")
    target_link_libraries(${name} PRIVATE recorder_parts cmocka)
  else()
    target_link_libraries(${name} PRIVATE analyzer cmocka)
  endif()
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  set_tests_properties(${name} PROPERTIES LABELS unit)
endforeach()
