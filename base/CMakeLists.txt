clickd_library(clickd_base)
target_link_libraries(clickd_base PUBLIC
  PkgConfig::JANSSON PkgConfig::LMDB PkgConfig::XXHASH PkgConfig::YAML Threads::Threads m)
