add_library(clickd_readers STATIC
  block_builder.c byte_source.c decimal_mark.c delimited.c layout.c reader.c record.c splitter.c
  text_source.c wanted.c)
target_link_libraries(clickd_readers PUBLIC clickd_settings PRIVATE PkgConfig::ZLIB)
