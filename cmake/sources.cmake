# A static library of every C file in and below the calling folder, or its subfolder FOLDER. Files
# whose paths match the pattern EXCEPT are left out.
function(clickd_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "FOLDER;EXCEPT" "")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
       ${CMAKE_CURRENT_SOURCE_DIR}/${arg_FOLDER}/*.c)
  if(arg_EXCEPT)
    list(FILTER sources EXCLUDE REGEX ${arg_EXCEPT})
  endif()
  add_library(${name} STATIC ${sources})
endfunction()

# Lets a target include each file that matches the patterns as "ITS/PATH.inc", which gives the items
# of an array of the file's bytes.
function(clickd_embed target)
  file(GLOB files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${ARGN})
  foreach(path ${files})
    set(embedded ${PROJECT_BINARY_DIR}/generated/${path}.inc)
    add_custom_command(
      OUTPUT ${embedded}
      COMMAND ${CMAKE_COMMAND} -DINPUT=${PROJECT_SOURCE_DIR}/${path} -DOUTPUT=${embedded}
              -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
      DEPENDS ${PROJECT_SOURCE_DIR}/${path} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
      COMMENT "Embedding ${path}"
      VERBATIM)
    target_sources(${target} PRIVATE ${embedded})
  endforeach()
endfunction()
