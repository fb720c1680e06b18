add_subdirectory(bench/driver)
add_subdirectory(mpi)
add_subdirectory(readers)
add_subdirectory(bench/load)

add_library(clickd_simulation STATIC simulation/rig.c simulation/simulator.c)
target_link_libraries(clickd_simulation PUBLIC clickd_model)

# Apart from the executable, since the tests link a second one.
file(GLOB sources CONFIGURE_DEPENDS
  bench/*.c cli/*.c demo/*.c init/*.c journal/*.c report/*.c training/*.c)
list(FILTER sources EXCLUDE REGEX "/cli/main.c$")
add_library(clickd_program STATIC ${sources})
target_link_libraries(clickd_program PUBLIC clickd_daemon clickd_readers clickd_simulation)

add_executable(clickd cli/main.c)
target_link_libraries(clickd PRIVATE clickd_program)
set_target_properties(clickd PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
