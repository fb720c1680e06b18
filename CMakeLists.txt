cmake_minimum_required(VERSION 3.22)
project(clickd VERSION 0.1.0 LANGUAGES C)

option(CLICKD_CUDA "Build the CUDA plug-in when the toolkit is found" ON)
option(CLICKD_MPI "Build the MPI plug-in when an MPI is found" ON)
option(CLICKD_TESTS "Build the tests and the CUDA emulator" OFF)
option(CLICKD_WERROR "Treat warnings as errors" OFF)
option(CLICKD_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(CLICKD_ASSERTS "Check assertions, as a build with sanitizers always does" OFF)
option(CLICKD_FUZZ "Build the fuzzers, with clang" OFF)

include(cmake/compiler.cmake)
include(cmake/libraries.cmake)
include(cmake/sources.cmake)

foreach(folder base protos kernels cache model daemon cli
    ops/bench/recorder ops/bench/driver ops/bench/load)
  add_subdirectory(${folder})
endforeach()
include(cmake/install.cmake)

if(CLICKD_FUZZ OR CLICKD_TESTS)
  add_subdirectory(tests/fuzz)
endif()
if(CLICKD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
