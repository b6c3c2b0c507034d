# What is installed, and the packages. The layout is fixed, since `warpline` looks for the recorder
# in ../lib.

set(generated "${CMAKE_CURRENT_BINARY_DIR}")
add_executable(describe describe.c)
warpline_embed(describe warpline.1.in warpline.bash warpline.zsh)
target_link_libraries(describe PRIVATE analyzer)
add_custom_command(OUTPUT warpline.1 warpline.bash _warpline
                   COMMAND describe "${generated}" DEPENDS describe VERBATIM)
add_custom_target(descriptions ALL DEPENDS "${generated}/warpline.1")

install(TARGETS warpline preload RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
install(FILES "${generated}/warpline.1" DESTINATION share/man/man1)
install(FILES "${generated}/warpline.bash" DESTINATION share/bash-completion/completions
        RENAME warpline)
install(FILES "${generated}/_warpline" DESTINATION share/zsh/vendor-completions)
install(FILES ../README.md DESTINATION share/doc/warpline)
install(DIRECTORY ../docs DESTINATION share/doc/warpline)

get_property(THIRD_PARTY_FILES GLOBAL PROPERTY STATIC_LIBRARY_FILES)
list(APPEND THIRD_PARTY_FILES /usr/include/uthash.h /usr/include/xxhash.h)
configure_file(notices.cmake.in notices.cmake @ONLY)
install(SCRIPT "${generated}/notices.cmake")

if(WARPLINE_OLD_GLIBC)
  add_custom_target(check_glibc ALL
    COMMAND "${CMAKE_COMMAND}" "-DREADELF=${CMAKE_READELF}" -DCEILING=${GLIBC_CEILING}
            "-DFILES=$<TARGET_FILE:warpline>;$<TARGET_FILE:preload>"
            -P "${CMAKE_CURRENT_SOURCE_DIR}/check_glibc.cmake"
    DEPENDS warpline preload VERBATIM)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= ${GLIBC_CEILING})")
else()
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
endif()

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_FILE_NAME "warpline-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_PACKAGE_CONTACT "The warpline project")
set(CPACK_PACKAGE_DESCRIPTION
    "Records the CUDA work of a program through LD_PRELOAD, and says what to fix first.")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libunwind8)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS sqlite3)
include(CPack)
