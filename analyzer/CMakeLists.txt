file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
file(GLOB_RECURSE assets CONFIGURE_DEPENDS *.sql *.html *.css *.js)
list(FILTER sources EXCLUDE REGEX "/analyzer/main\\.c$")

add_library(analyzer STATIC ${sources})
warpline_embed(analyzer ${assets})
target_link_libraries(analyzer PUBLIC schema support_memory static::yajl_s static::z
                                      static::utf8proc static::ncursesw elfutils)

add_executable(warpline main.c)
target_link_libraries(warpline PRIVATE analyzer)
set_target_properties(warpline PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
