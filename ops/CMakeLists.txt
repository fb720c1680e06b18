add_subdirectory(bench/driver)
add_subdirectory(mpi)
add_subdirectory(readers)
add_subdirectory(bench/load)

add_library(clickd_simulation STATIC simulation/rig.c simulation/simulator.c)
target_link_libraries(clickd_simulation PUBLIC clickd_model)

# Apart from the executable, since the tests link a second one.
add_library(clickd_program STATIC
  bench/bench.c bench/peak.c
  cli/admin.c cli/admin_client.c cli/arguments.c cli/block_pool.c cli/block_scoring.c
  cli/credentials.c cli/example_source.c cli/inspect.c cli/invocation.c cli/offline.c cli/outputs.c
  cli/predictor_client.c cli/ranks.c cli/remote.c cli/retry.c cli/sampling.c cli/score.c
  cli/selftest.c cli/serve.c cli/ticker.c cli/train.c
  demo/child_daemon.c demo/demo.c
  init/association.c init/column_use.c init/conduct.c init/config_text.c init/criteo.c
  init/csv_rows.c init/decimal_guess.c init/encoding_guess.c init/foresight.c init/guess.c
  init/id_set.c init/id_weights.c init/init.c init/label.c init/list_form.c init/missing.c
  init/name_clues.c init/name_words.c init/outcomes.c init/padding.c init/profile.c init/row_order.c
  init/sample.c init/sample_column.c init/sampling_trace.c init/value_clues.c
  journal/compression.c journal/event_members.c journal/event_text.c journal/export.c
  journal/export_name.c journal/export_range.c journal/output_file.c journal/replay.c
  journal/visit.c
  report/cards.c report/group_survey.c report/html.c report/report.c
  training/divergence.c training/epoch.c training/feature_order.c training/first_pass.c
  training/label_order.c training/report.c training/resume.c training/run_folder.c
  training/run_state.c training/saving.c training/scores_file.c training/shuffle.c
  training/training.c training/validation.c)
target_link_libraries(clickd_program PUBLIC clickd_daemon clickd_readers clickd_simulation)

add_executable(clickd cli/main.c)
target_link_libraries(clickd PRIVATE clickd_program)
set_target_properties(clickd PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
