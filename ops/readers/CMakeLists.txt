set(script ${CMAKE_CURRENT_SOURCE_DIR}/binary/parquet_to_text.py)
set(embedded ${PROJECT_BINARY_DIR}/generated/ops/parquet_to_text.py.inc)
add_custom_command(
  OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} -DINPUT=${script} -DOUTPUT=${embedded}
          -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${script} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  COMMENT "Embedding the Parquet script"
  VERBATIM)

add_library(clickd_readers STATIC
  block_builder.c column_history.c column_store.c counted_rows.c data_file.c example_urn.c
  file_set.c formats.c matcher.c named_row.c partitions.c reader.c tallies.c wanted.c
  binary/frames.c binary/parquet.c binary/pyarrow_child.c binary/records.c binary/value_lists.c
  bytes/byte_kinds.c bytes/byte_source.c bytes/foreign_formats.c bytes/gzip.c bytes/zstd.c
  csv/decimal_mark.c csv/delimited.c csv/header_mark.c csv/headerless.c csv/layout.c csv/survey.c
  text/json_lines.c text/libffm.c text/libffm_line.c text/libsvm.c text/list_cell.c text/record.c
  text/sparse_columns.c text/sparse_line.c text/sparse_survey.c text/splitter.c text/text_source.c
  text/vowpal_wabbit.c text/vw_line.c text/words.c
  ${embedded})
target_link_libraries(clickd_readers PUBLIC clickd_model PRIVATE PkgConfig::ZLIB PkgConfig::ZSTD)
