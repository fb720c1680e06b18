add_subdirectory(bench/driver)
add_subdirectory(mpi)
add_subdirectory(readers)
add_subdirectory(bench/load)

add_library(clickd_simulation STATIC simulation/rig.c simulation/simulator.c)
target_link_libraries(clickd_simulation PUBLIC clickd_model)

# Apart from the executable, since the tests link a second one.
add_library(clickd_program STATIC
  bench/bench.c bench/peak.c
  cli/admin.c cli/admin_client.c cli/arguments.c cli/example_source.c cli/inspect.c
  cli/invocation.c cli/offline.c cli/predictor_client.c cli/remote.c cli/score.c
  cli/selftest.c cli/serve.c cli/ticker.c cli/train.c
  cli/block_pool.c cli/block_scoring.c cli/credentials.c cli/ranks.c
  demo/child_daemon.c demo/demo.c
  init/clues.c init/column_use.c init/config_text.c init/csv_rows.c init/guess.c init/init.c
  init/profile.c init/sample.c
  journal/event_text.c journal/export.c journal/output_file.c journal/replay.c journal/visit.c
  report/cards.c report/group_survey.c report/html.c report/report.c
  training/divergence.c training/epoch.c training/first_pass.c training/label_order.c training/report.c training/resume.c
  training/run_folder.c training/run_state.c training/saving.c training/shuffle.c
  training/training.c training/validation.c)
target_link_libraries(clickd_program PUBLIC clickd_daemon clickd_readers clickd_simulation)

add_executable(clickd cli/main.c)
target_link_libraries(clickd PRIVATE clickd_program)
set_target_properties(clickd PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
