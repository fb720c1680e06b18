add_library(clickd_cache STATIC
  cache_filler.c cache_index.c key_order.c key_sort.c pending_rows.c row_changes.c row_cursor.c
  row_listing.c row_log.c row_shards.c row_store.c row_tiers.c write_buffer.c)
target_link_libraries(clickd_cache PUBLIC clickd_kernels)
