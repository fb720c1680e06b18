add_subdirectory(grpc)

set(generated_root ${PROJECT_BINARY_DIR}/generated)
set(script ${CMAKE_CURRENT_SOURCE_DIR}/feedback/settle.lua)
file(MAKE_DIRECTORY ${generated_root}/daemon)
add_custom_command(
  OUTPUT ${generated_root}/daemon/settle.lua.inc
  COMMAND ${CMAKE_COMMAND} -DINPUT=${script} -DOUTPUT=${generated_root}/daemon/settle.lua.inc
          -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${script} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  COMMENT "Embedding the Redis script"
  VERBATIM)

add_library(clickd_daemon STATIC
  chore.c daemon.c event_loop.c problem.c settings.c
  feedback/event.c feedback/intake.c feedback/redis_feed.c ${generated_root}/daemon/settle.lua.inc
  examples/reader.c examples/walk.c
  join/join.c join/join_clock.c join/sightings.c join/store.c
  journal/change.c journal/journal.c journal/marks.c journal/search.c journal/writer.c
  learning/breaker.c learning/committer.c learning/corrections.c learning/evidence.c
  learning/learner.c learning/learning.c learning/live.c learning/steering.c
  http/call.c http/listen.c http/routing.c http/server.c
  kserve/grpc_request.c kserve/grpc_service.c kserve/http_request.c kserve/http_routes.c
  kserve/infer_request.c kserve/json_tensor.c kserve/metadata.c kserve/tensor.c
  rest/feedback.c rest/routes.c rest/scores_json.c
  scoring/prediction.c
  versions/controls.c versions/gate.c versions/history.c versions/swap.c
  redis/client.c redis/link.c redis/url.c
  rpc/admin.c rpc/admin_port.c rpc/predict.c rpc/predictor.c rpc/send_feedback.c
  versions/automation.c versions/rollout_settings.c versions/snapshot_folder.c versions/snapshots.c
  versions/watch_choice.c versions/watch_memory.c versions/watch_scan.c versions/watcher.c
  versions/rollout.c versions/startup.c versions/state_folder.c versions/version.c)
include(monitoring/sources.cmake)
target_link_libraries(clickd_daemon PUBLIC
  clickd_grpc clickd_model PkgConfig::EVENT PkgConfig::HIREDIS)
