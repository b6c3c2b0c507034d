file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/memory\\.c$")
add_library(support STATIC ${sources})
target_link_libraries(support PUBLIC static::iberty m)

# It exits when memory runs out, so the recorder is not linked with it.
add_library(support_memory STATIC memory.c)
