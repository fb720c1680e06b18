add_library(clickd_kernels STATIC buffers.c device/device.c)
target_link_libraries(clickd_kernels PUBLIC clickd_base ${CMAKE_DL_LIBS})

include(cpu/sources.cmake)
clickd_add_cpu_kernels(clickd_kernels)

add_subdirectory(selftest)
add_subdirectory(cuda)
