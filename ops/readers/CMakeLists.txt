set(script ${CMAKE_CURRENT_SOURCE_DIR}/binary/parquet_to_text.py)
set(embedded ${PROJECT_BINARY_DIR}/generated/ops/parquet_to_text.py.inc)
add_custom_command(
  OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} -DINPUT=${script} -DOUTPUT=${embedded}
          -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${script} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  COMMENT "Embedding the Parquet script"
  VERBATIM)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(clickd_readers STATIC ${sources} ${embedded})
target_link_libraries(clickd_readers PUBLIC clickd_model PRIVATE PkgConfig::ZLIB PkgConfig::ZSTD)
