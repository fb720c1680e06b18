add_subdirectory(grpc)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/daemon/(grpc/[^/]*|redis/(no_)?tls.c)$")
add_library(clickd_daemon STATIC ${sources})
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
