add_library(clickd_base STATIC
  address.c arena.c clock.c cores.c damage.c database.c database_check.c database_many.c error.c files.c
  hash.c json.c log.c memory.c priority.c span.c stop_signal.c thread.c thread_pool.c time_text.c
  plugin.c privacy.c supervisor.c team.c text.c work_queue.c
  config/bind.c config/edit.c config/scalar.c config/tree.c
  sort/runs.c sort/sorter.c spool.c)
target_link_libraries(clickd_base PUBLIC
  PkgConfig::JANSSON PkgConfig::LMDB PkgConfig::XXHASH PkgConfig::YAML Threads::Threads m)
