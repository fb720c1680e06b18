clickd_require(CMOCKA cmocka)

# A cmocka program made of NAME.c in the calling folder, linked with the libraries that follow.
function(clickd_unit_test name)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE ${ARGN} PkgConfig::CMOCKA)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endfunction()

add_subdirectory(emulator)
add_subdirectory(faults)
foreach(folder base kernels cache model grpc daemon readers)
  add_subdirectory(unit/${folder})
endforeach()
