add_library(rpc_fixture STATIC fixture.c raw_client.c)
target_link_libraries(rpc_fixture PUBLIC clickd_grpc PkgConfig::GRPC PkgConfig::CMOCKA)

foreach(subject calls lifecycle refusals standard)
  clickd_unit_test(test_rpc_${subject} rpc_fixture)
endforeach()
clickd_unit_test(test_backlog clickd_grpc)
