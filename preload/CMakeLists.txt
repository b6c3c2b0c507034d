file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c *.S)
file(GLOB_RECURSE statements CONFIGURE_DEPENDS *.sql)

# The unit tests link these objects too, since the library exports none of its own functions.
add_library(preload_objects OBJECT ${sources})
warpline_embed(preload_objects ${statements})
set_target_properties(preload_objects PROPERTIES C_VISIBILITY_PRESET hidden)
target_compile_options(preload_objects PRIVATE -ftls-model=initial-exec)
target_link_libraries(preload_objects PUBLIC schema)

add_library(preload SHARED)
set(version_script "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
set_target_properties(preload PROPERTIES OUTPUT_NAME warpline
                      LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib"
                      LINK_DEPENDS "${version_script}")
target_link_libraries(preload PRIVATE preload_objects)
target_link_options(preload PRIVATE -static-libgcc "LINKER:--exclude-libs,ALL" "LINKER:-z,nodelete"
                    "LINKER:-z,now" "LINKER:-z,defs" "LINKER:--version-script=${version_script}")

# glibc tells who asks for RTLD_NEXT by the return address, which a tail call would give away.
set_source_files_properties(base/loader.c PROPERTIES COMPILE_OPTIONS -fno-optimize-sibling-calls)
