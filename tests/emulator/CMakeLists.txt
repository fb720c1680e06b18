# Runs TEST, whose program is the target PROGRAM, with $CLICKD_CUDA_PLUGIN naming the emulator.
function(clickd_use_emulator test program)
  add_dependencies(${program} clickd_cuda_emulated)
  set_tests_properties(${test} PROPERTIES TIMEOUT 300 LABELS cuda
    ENVIRONMENT CLICKD_CUDA_PLUGIN=$<TARGET_FILE:clickd_cuda_emulated>)
endfunction()

# Registers the unit test NAME a second time, as NAME_cuda, on the emulator if this build has it.
function(clickd_repeat_on_cuda name)
  if(TARGET clickd_cuda_emulated)
    add_test(NAME ${name}_cuda COMMAND ${name})
    clickd_use_emulator(${name}_cuda ${name})
  endif()
endfunction()

find_package(CUDAToolkit 12 QUIET)
if(NOT CUDAToolkit_FOUND OR NOT TARGET CUDA::cublasLt)
  message(STATUS "CUDA emulator: not built, since the CUDA toolkit's headers were not found")
  return()
endif()
enable_language(CXX)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

get_property(sources GLOBAL PROPERTY CLICKD_CUDA_SOURCES)
set(kernels ${sources})
list(FILTER kernels INCLUDE REGEX "\\.cu$")
set_source_files_properties(${kernels} PROPERTIES
  LANGUAGE CXX COMPILE_OPTIONS -Wno-unknown-pragmas)

# The stand-ins alone, which their own tests call directly.
add_library(cuda_emulator OBJECT card.cpp cublas.cpp cublas_arithmetic.cpp cublas_descriptors.cpp
  fibre.cpp graphs.cpp launch.cpp memory.cpp streams.cpp)
target_include_directories(cuda_emulator PUBLIC include)
target_include_directories(cuda_emulator SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(cuda_emulator PUBLIC clickd_base)

# GCC 12's LeakSanitizer can misread where a loaded library's thread-local variables were allocated,
# and then crashes. These are given their place at loading instead.
target_compile_options(cuda_emulator PUBLIC -ftls-model=initial-exec)

add_library(clickd_cuda_emulated MODULE ${sources})
target_link_libraries(clickd_cuda_emulated PRIVATE cuda_emulator)

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(clickd_cuda_emulated PRIVATE LINKER:--version-script=${exports})
set_target_properties(clickd_cuda_emulated PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests
  LINK_DEPENDS ${exports})
