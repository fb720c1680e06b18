# The CPU back end alone, for 64-bit Arm. tests/e2e/test_arm.py builds it and runs it under qemu.
cmake_minimum_required(VERSION 3.22)
project(clickd_arm_check VERSION 0 LANGUAGES C)

get_filename_component(PROJECT_SOURCE_DIR ../.. ABSOLUTE)
set(root ${PROJECT_SOURCE_DIR})
set(CLICKD_WERROR ON)
include(${root}/cmake/compiler.cmake)
include(${root}/kernels/cpu/sources.cmake)

file(GLOB selftest ${root}/kernels/selftest/*.c)
add_executable(check_arm check_arm.c ${selftest} ${root}/kernels/buffers.c
  ${root}/tests/unit/kernels/int8_product.c
  ${root}/base/error.c ${root}/base/memory.c ${root}/base/threads/thread.c ${root}/base/threads/thread_pool.c)
clickd_add_cpu_kernels(check_arm)
target_link_libraries(check_arm PRIVATE m -static)
