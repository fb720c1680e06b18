add_library(kernels_test_support STATIC
  agreement.c int8_product.c reference.c reference_elements.c reference_normalize.c)
target_link_libraries(kernels_test_support PUBLIC clickd_kernels PkgConfig::CMOCKA)

foreach(name test_buffers test_cpu_kernels test_cpu_splits test_int8 test_rounding test_selftest)
  clickd_unit_test(${name} kernels_test_support)
endforeach()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  clickd_unit_test(test_bf16_tile kernels_test_support)
  target_sources(test_bf16_tile PRIVATE emulated_bf16.c)
  set_source_files_properties(emulated_bf16.c PROPERTIES COMPILE_OPTIONS
    "-mavx512f;-mavx512bw;$<$<BOOL:${CLICKD_SANITIZE}>:-fno-sanitize-address-use-after-scope>")
endif()
clickd_repeat_on_cuda(test_buffers)
clickd_repeat_on_cuda(test_rounding)

if(TARGET clickd_cuda_emulated)
  foreach(name test_card test_cuda test_cuda_faults test_emulator)
    clickd_unit_test(${name} kernels_test_support)
    clickd_use_emulator(${name} ${name})
  endforeach()
  add_test(NAME test_emulator_without_keys COMMAND test_emulator --without-protection-keys)
  clickd_use_emulator(test_emulator_without_keys test_emulator)

  enable_language(CXX)
  foreach(name test_emulated_graphs test_emulated_kernels test_emulated_products)
    add_executable(${name} ${name}.cpp)
    set_target_properties(${name} PROPERTIES CXX_STANDARD 17 CXX_EXTENSIONS OFF)
    target_link_libraries(${name} PRIVATE cuda_emulator PkgConfig::CMOCKA)
    add_test(NAME ${name} COMMAND ${name})
    clickd_use_emulator(${name} ${name})
  endforeach()

  # From sm_80 on, bf16 takes another path.
  add_test(NAME test_rounding_sm_80 COMMAND test_rounding)
  clickd_use_emulator(test_rounding_sm_80 test_rounding)
  set_property(TEST test_rounding_sm_80 APPEND PROPERTY ENVIRONMENT CLICKD_EMULATOR_CARD=80)
endif()
