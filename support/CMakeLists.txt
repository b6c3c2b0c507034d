add_library(support STATIC error.c map.c)
add_library(support_memory STATIC memory.c)
