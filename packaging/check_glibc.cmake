# Fails unless each of FILES needs nothing but glibc, and no symbol newer than GLIBC_<CEILING>.

foreach(file IN LISTS FILES)
  execute_process(COMMAND "${READELF}" --wide --dynamic --version-info "${file}"
                  OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)

  string(REGEX MATCHALL "Name: GLIBC_[^ \n]+" versions "${listing}")
  list(TRANSFORM versions REPLACE "Name: GLIBC_" "")
  foreach(version IN LISTS versions)
    if(NOT version MATCHES "^[0-9.]+$" OR version VERSION_GREATER CEILING)
      message(FATAL_ERROR "${file} needs GLIBC_${version}, which glibc ${CEILING} lacks")
    endif()
  endforeach()

  string(REGEX MATCHALL "Shared library: .[^\n]+" libraries "${listing}")
  list(FILTER libraries EXCLUDE REGEX ": .(lib(c|m|dl|rt|pthread)\\.so|ld-linux)")
  if(libraries)
    message(FATAL_ERROR "${file} needs more than glibc: ${libraries}")
  endif()
endforeach()
