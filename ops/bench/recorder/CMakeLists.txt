# The very objects of the CUDA plug-in, with the recorder in place of NVIDIA's libraries.
if(NOT TARGET clickd_cuda)
  return()
endif()
find_package(CUDAToolkit 12 QUIET)

add_library(clickd_cuda_recorded MODULE $<TARGET_OBJECTS:clickd_cuda> blas.c runtime.c)
add_dependencies(clickd_cuda_recorded clickd_cuda)
target_include_directories(clickd_cuda_recorded SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_compile_options(clickd_cuda_recorded PRIVATE -Wno-unused-parameter)
target_link_libraries(clickd_cuda_recorded PRIVATE clickd_base stdc++)

# A call that the recorder lacks is named when it is loaded, and does not stop clickd's build.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(clickd_cuda_recorded PRIVATE LINKER:--version-script=${exports})
set_target_properties(clickd_cuda_recorded PROPERTIES
  LINKER_LANGUAGE C
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  LINK_DEPENDS ${exports})
