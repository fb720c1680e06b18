file(MAKE_DIRECTORY ${generated_root}/daemon/page)
foreach(name index.html style.css charts.js elements.js main.js panels.js rates.js)
  set(source ${CMAKE_CURRENT_LIST_DIR}/page/${name})
  set(embedded ${generated_root}/daemon/page/${name}.inc)
  add_custom_command(
    OUTPUT ${embedded}
    COMMAND ${CMAKE_COMMAND} -DINPUT=${source} -DOUTPUT=${embedded}
            -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
    DEPENDS ${source} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
    COMMENT "Embedding the status page's ${name}"
    VERBATIM)
  target_sources(clickd_daemon PRIVATE ${embedded})
endforeach()

target_sources(clickd_daemon PRIVATE
  monitoring/feature_counts.c monitoring/features.c monitoring/figures.c monitoring/page.c
  monitoring/prometheus.c monitoring/rollout_log.c monitoring/routes.c monitoring/status.c
  monitoring/traffic.c)
