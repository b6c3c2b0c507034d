add_library(support STATIC demangle.c error.c file.c map.c process.c quantity.c)
target_link_libraries(support PUBLIC static::iberty m)

add_library(support_memory STATIC memory.c)
