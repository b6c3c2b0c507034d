# warpline_embed(TARGET FILE...) turns SQL, HTML, CSS and JavaScript files into C strings.
#
# "a/b.css" becomes the header "a/b.css.h", which defines `B_CSS`. An SQL file with lines of the
# form "-- name: add_row" instead defines one string for each such section: `SQL_ADD_ROW`.
# In SQL, a constant of schema/codes.h between two at signs becomes its number.

set(codes_header "${CMAKE_CURRENT_LIST_DIR}/../schema/codes.h" CACHE INTERNAL "")

if(NOT CMAKE_SCRIPT_MODE_FILE)
  function(warpline_embed target)
    foreach(file IN LISTS ARGN)
      get_filename_component(input "${file}" ABSOLUTE)
      file(RELATIVE_PATH relative "${PROJECT_SOURCE_DIR}" "${input}")
      set(output "${PROJECT_BINARY_DIR}/generated/${relative}.h")
      add_custom_command(
        OUTPUT "${output}"
        COMMAND "${CMAKE_COMMAND}" "-DINPUT=${input}" "-DOUTPUT=${output}"
                -P "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
        DEPENDS "${input}" "${codes_header}" "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
        COMMENT "Embedding ${relative}"
        VERBATIM)
      target_sources(${target} PRIVATE "${output}")
    endforeach()
  endfunction()
  return()
endif()

function(append_string name text)
  string(MAKE_C_IDENTIFIER "${name}" name)
  string(TOUPPER "${name}" name)
  string(REPLACE "\\" "\\\\" text "${text}")
  string(REPLACE "\"" "\\\"" text "${text}")
  string(REPLACE "?" "\\?" text "${text}")
  string(REPLACE "\n" "\\n\"\n    \"" text "${text}")
  set(header "${header}static const char ${name}[] __attribute__((unused)) =\n    \"${text}\";\n"
      PARENT_SCOPE)
endfunction()

file(READ "${INPUT}" rest)
if(INPUT MATCHES "\\.sql$")
  set(declaration "X\\(([A-Z_]+), *([0-9 <]+),")
  file(READ "${codes_header}" codes)
  string(REGEX MATCHALL "${declaration}" codes "${codes}")
  foreach(code IN LISTS codes)
    string(REGEX MATCH "${declaration}" code "${code}")
    math(EXPR value "${CMAKE_MATCH_2}")
    string(REPLACE "@${CMAKE_MATCH_1}@" "${value}" rest "${rest}")
  endforeach()
  if(rest MATCHES "@[A-Z_]+@")
    message(FATAL_ERROR "${INPUT}: schema/codes.h has no ${CMAKE_MATCH_0}")
  endif()
endif()
set(header "#pragma once\n")
set(marker "-- name: ")
string(FIND "${rest}" "${marker}" start)
if(start EQUAL -1 OR NOT INPUT MATCHES "\\.sql$")
  get_filename_component(name "${INPUT}" NAME)
  append_string("${name}" "${rest}")
  set(start -1)
endif()
while(NOT start EQUAL -1)
  string(SUBSTRING "${rest}" ${start} -1 rest)
  string(REGEX MATCH "^${marker}([a-z0-9_]+)[^\n]*\n" line "${rest}")
  set(name "${CMAKE_MATCH_1}")
  string(LENGTH "${line}" length)
  string(SUBSTRING "${rest}" ${length} -1 rest)
  string(FIND "${rest}" "${marker}" start)
  string(SUBSTRING "${rest}" 0 ${start} section)
  string(STRIP "${section}" section)
  append_string("sql_${name}" "${section}")
endwhile()
file(WRITE "${OUTPUT}" "${header}")
