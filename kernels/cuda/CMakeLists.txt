# The emulator in tests/ compiles the same files.
set(sources blas.c card.c graph.c plugin.c stream.c
    column_sum.cu copy_rows.cu find_keys.cu find_slots.cu gather_sum.cu gemm.cu logloss.cu lookup.cu
    map.cu normalize.cu optimize.cu pack.cu pair_dot.cu perceptron.cu running_sums.cu sort_uses.cu)
list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set_property(GLOBAL PROPERTY CLICKD_CUDA_SOURCES ${sources})

if(NOT CLICKD_CUDA)
  message(STATUS "CUDA plug-in: not built, since CLICKD_CUDA is off; clickd will use the CPU")
  return()
endif()
if(CLICKD_SANITIZE)
  message(STATUS "CUDA plug-in: not built, since CLICKD_SANITIZE is on; clickd will use the CPU")
  return()
endif()

find_package(CUDAToolkit 12 QUIET)
if(NOT CUDAToolkit_FOUND OR NOT CUDAToolkit_NVCC_EXECUTABLE OR NOT TARGET CUDA::cublasLt)
  message(STATUS "CUDA plug-in: not built, since no CUDA toolkit (12 or newer, with cuBLAS) was "
                 "found; clickd will use the CPU")
  return()
endif()

if(NOT CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
endif()
# An entry without "-real" also embeds PTX, which the driver compiles for later cards: that of
# sm_90 serves those before sm_120 that have no machine code here.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(architectures 75-real 80-real 86-real 89-real 90)
  if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
    list(APPEND architectures 100-real 120)
  endif()
  set(CMAKE_CUDA_ARCHITECTURES ${architectures}
      CACHE STRING "The GPU architectures that the plug-in is built for")
endif()
enable_language(CUDA)
message(STATUS "CUDA plug-in: toolkit ${CUDAToolkit_VERSION}, for ${CMAKE_CUDA_ARCHITECTURES}")

add_library(clickd_cuda MODULE ${sources})
target_link_libraries(clickd_cuda PRIVATE clickd_base CUDA::cublasLt)

# As on the CPU, the compiler may not fuse a multiply and an add on its own.
set(nvcc_options --fmad=false -Xcompiler=-Wall,-Wextra,-Wshadow)
if(CLICKD_WERROR)
  list(APPEND nvcc_options --Werror=all-warnings -Xcompiler=-Werror)
endif()
# Line numbers change no instruction. The test of the machine code and compute-sanitizer read them.
if(CLICKD_TESTS)
  list(APPEND nvcc_options -lineinfo)
endif()
target_compile_options(clickd_cuda PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${nvcc_options}>")

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(clickd_cuda PRIVATE LINKER:--no-undefined LINKER:--version-script=${exports})

# cuBLAS is beside it in a tarball, and otherwise where the toolkit has it.
set_target_properties(clickd_cuda PROPERTIES
  BUILD_WITH_INSTALL_RPATH ON
  INSTALL_RPATH "$ORIGIN;${CUDAToolkit_LIBRARY_DIR}")

# clang-tidy cannot read nvcc's commands; it checks these files as the emulator compiles them.
set_target_properties(clickd_cuda PROPERTIES
  CUDA_STANDARD 17
  CUDA_RUNTIME_LIBRARY Static
  EXPORT_COMPILE_COMMANDS OFF
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  LINK_DEPENDS ${exports})
