set(fuzzers fuzz_checkpoint fuzz_config fuzz_events fuzz_files fuzz_requests)

# Any build with tests compiles them, so that the linters see them.
add_custom_target(fuzzers)
foreach(name harness ${fuzzers})
  add_library(${name}_code OBJECT ${name}.c)
  target_link_libraries(${name}_code PUBLIC clickd_daemon clickd_readers)
endforeach()

if(CLICKD_FUZZ)
  foreach(name ${fuzzers})
    add_executable(${name})
    target_link_libraries(${name} PRIVATE ${name}_code harness_code)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
    add_dependencies(fuzzers ${name})
  endforeach()
endif()
