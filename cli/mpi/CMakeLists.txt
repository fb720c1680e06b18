if(CLICKD_MPI)
  pkg_check_modules(MPI QUIET IMPORTED_TARGET mpi-c)
  if(NOT MPI_FOUND)
    pkg_search_module(MPI QUIET IMPORTED_TARGET ompi-c mpich)
  endif()
endif()
if(NOT CLICKD_MPI OR NOT MPI_FOUND)
  message(STATUS "MPI plug-in: not built; it needs CLICKD_MPI, and Open MPI or MPICH")
  return()
endif()
message(STATUS "MPI plug-in: for version ${MPI_VERSION}")

add_library(clickd_mpi MODULE plugin.c)
target_link_libraries(clickd_mpi PRIVATE PkgConfig::MPI)
set_target_properties(clickd_mpi PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  INSTALL_RPATH_USE_LINK_PATH ON)
