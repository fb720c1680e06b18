add_library(clickd_settings STATIC
  settings/change.c settings/features.c settings/fields.c settings/name_range.c
  settings/network.c settings/settings.c settings/train.c)
target_link_libraries(clickd_settings PUBLIC clickd_base)

add_library(clickd_model STATIC
  growth.c initial_values.c mirror.c model.c optimizer.c progress.c runtime.c scorer.c
  sharding.c sightings.c stored_model.c warm.c workspace.c
  checkpoint/digest.c checkpoint/draft.c checkpoint/layout.c checkpoint/load.c
  checkpoint/manifest.c checkpoint/safetensors.c checkpoint/save.c checkpoint/share.c
  checkpoint/sightings_file.c
  features/batch.c features/batch_index.c features/encode_fields.c features/encode_numbers.c
  features/encoder.c features/id_text.c features/list_columns.c features/list_text.c
  features/json_event.c features/json_request.c features/json_scanner.c
  features/json_string.c features/json_values.c features/row_key.c
  features/sources.c features/values.c features/wire_columns.c
  metrics/curves.c metrics/meter.c metrics/quality.c metrics/ranking.c metrics/team_meter.c
  network/dense_weights.c network/micro_batches.c network/network.c network/part.c network/pass.c
  network/product_plan.c network/views.c network/wiring.c
  network/architectures/dcn_v2.c network/architectures/deepfm.c network/architectures/din.c
  network/architectures/dlrm.c network/architectures/wide_deep.c
  network/layers/arithmetic.c network/layers/attention.c network/layers/linear.c
  network/layers/lookup.c network/layers/normalization.c network/layers/numbers.c network/layers/pairs.c
  network/layers/perceptron.c network/layers/units.c
  training/admission.c training/averaging.c training/background_commit.c training/expiry.c
  training/number_scales.c training/pace.c training/step.c training/trainer.c training/weighing.c)
target_link_libraries(clickd_model PUBLIC clickd_cache clickd_protos clickd_settings)
