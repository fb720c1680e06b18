clickd_library(clickd_grpc FOLDER net/grpc)
target_sources(clickd_grpc PRIVATE net/backlog.c net/token.c)
target_link_libraries(clickd_grpc PUBLIC clickd_base clickd_protos PRIVATE PkgConfig::GRPC PkgConfig::ZLIB)

clickd_library(clickd_daemon EXCEPT "^net/(grpc/|backlog|token|redis/(no_)?tls)")
target_link_libraries(clickd_daemon PUBLIC
  clickd_grpc clickd_model PkgConfig::EVENT PkgConfig::HIREDIS PkgConfig::OPENSSL)
clickd_embed(clickd_daemon */*.lua api/monitoring/page/*)

pkg_check_modules(HIREDIS_TLS QUIET IMPORTED_TARGET GLOBAL hiredis_ssl)
if(HIREDIS_TLS_FOUND)
  target_sources(clickd_daemon PRIVATE net/redis/tls.c)
  target_link_libraries(clickd_daemon PUBLIC PkgConfig::HIREDIS_TLS)
else()
  target_sources(clickd_daemon PRIVATE net/redis/no_tls.c)
endif()
