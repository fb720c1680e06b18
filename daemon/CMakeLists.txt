add_subdirectory(grpc)

add_library(clickd_daemon STATIC
  chore.c daemon.c descriptors.c event_loop.c learner_role.c problem.c replica_role.c settings.c
  access/access.c access/settings.c access/tls.c
  examples/forget_scope.c examples/forgotten_set.c examples/reader.c examples/sieve.c
  examples/walk.c
  feedback/event.c feedback/intake.c feedback/redis_feed.c feedback/stream_block.c
  fleet/buckets.c fleet/changes.c fleet/follower.c fleet/forwarder.c fleet/generation.c
  fleet/lease.c fleet/publisher.c fleet/redis_rows.c fleet/replica.c fleet/retirement.c
  fleet/settings.c fleet/stream_place.c fleet/takeover.c fleet/update.c
  http/arrivals.c http/call.c http/doorway.c http/guard.c http/linger.c http/listen.c http/routing.c
  http/server.c
  join/join.c join/join_clock.c join/sightings.c join/store.c
  journal/change.c journal/forgotten.c journal/forgotten_id.c journal/journal.c journal/marks.c
  journal/search.c journal/writer.c
  kserve/grpc_request.c kserve/grpc_service.c kserve/http_request.c kserve/http_routes.c
  kserve/infer_request.c kserve/json_tensor.c kserve/metadata.c kserve/tensor.c
  learning/breaker.c learning/committer.c learning/evidence.c learning/forgetting.c
  learning/inquiry.c learning/learner.c learning/learning.c learning/live.c learning/steering.c
  monitoring/feature_counts.c monitoring/features.c monitoring/figures.c monitoring/page.c
  monitoring/prometheus.c monitoring/rollout_log.c monitoring/routes.c monitoring/status.c
  monitoring/traffic.c
  redis/client.c redis/command_line.c redis/keys.c redis/link.c redis/map.c redis/node.c redis/url.c
  rest/feedback.c rest/routes.c rest/scores_json.c
  rpc/admin.c rpc/admin_port.c rpc/predict.c rpc/predictor.c rpc/send_feedback.c
  scoring/prediction.c
  versions/automation.c versions/controls.c versions/forgotten_copy.c versions/gate.c
  versions/history.c versions/rollout.c versions/rollout_settings.c versions/snapshot_folder.c
  versions/snapshots.c versions/startup.c versions/state_folder.c versions/swap.c versions/version.c
  versions/watch_choice.c versions/watch_memory.c versions/watch_scan.c versions/watcher.c)
target_link_libraries(clickd_daemon PUBLIC
  clickd_grpc clickd_model PkgConfig::EVENT PkgConfig::HIREDIS PkgConfig::OPENSSL)

pkg_check_modules(HIREDIS_TLS QUIET IMPORTED_TARGET GLOBAL hiredis_ssl)
if(HIREDIS_TLS_FOUND)
  target_sources(clickd_daemon PRIVATE redis/tls.c)
  target_link_libraries(clickd_daemon PUBLIC PkgConfig::HIREDIS_TLS)
else()
  target_sources(clickd_daemon PRIVATE redis/no_tls.c)
endif()

# Each is included as "daemon/PATH.inc", and gives the items of an array of its bytes.
foreach(path feedback/settle.lua fleet/announce.lua fleet/bucket.lua fleet/lease.lua
        monitoring/page/charts.js monitoring/page/elements.js monitoring/page/index.html
        monitoring/page/main.js monitoring/page/panels.js monitoring/page/rates.js
        monitoring/page/style.css)
  set(embedded ${PROJECT_BINARY_DIR}/generated/daemon/${path}.inc)
  add_custom_command(
    OUTPUT ${embedded}
    COMMAND ${CMAKE_COMMAND} -DINPUT=${CMAKE_CURRENT_SOURCE_DIR}/${path} -DOUTPUT=${embedded}
            -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
    DEPENDS ${path} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
    COMMENT "Embedding ${path}"
    VERBATIM)
  target_sources(clickd_daemon PRIVATE ${embedded})
endforeach()
