cmake_minimum_required(VERSION 3.22)
project(clickd VERSION 0.1.0 LANGUAGES C)

option(CLICKD_CUDA "Build the CUDA plug-in when the toolkit is found" ON)
option(CLICKD_MPI "Build the MPI plug-in when an MPI is found" ON)
option(CLICKD_TESTS "Build the tests and the CUDA emulator" OFF)
option(CLICKD_WERROR "Treat warnings as errors" OFF)
option(CLICKD_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

include(cmake/compiler.cmake)
include(cmake/libraries.cmake)

foreach(folder base protos kernels cache model daemon ops)
  add_subdirectory(${folder})
endforeach()
include(cmake/install.cmake)

if(CLICKD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
