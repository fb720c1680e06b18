add_library(clickd_grpc STATIC
  address.c backlog.c call.c client.c core.c dispatch.c
  health.c inflate.c listen.c raw_client.c reflection.c routes.c
  server.c stream.c token.c worker.c)
target_link_libraries(clickd_grpc PUBLIC clickd_base clickd_protos PRIVATE PkgConfig::GRPC PkgConfig::ZLIB)
