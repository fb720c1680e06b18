add_library(cache_fixture STATIC fixture.c)
target_link_libraries(cache_fixture PUBLIC clickd_cache PkgConfig::CMOCKA)

foreach(name test_cache_index test_key_sort test_row_store test_store_damage test_store_runs)
  clickd_unit_test(${name} clickd_cache)
endforeach()

foreach(name test_row_sequences test_row_threads test_row_tiers)
  clickd_unit_test(${name} cache_fixture)
  clickd_repeat_on_cuda(${name})
endforeach()
