add_subdirectory(mpi)

clickd_library(clickd_readers FOLDER readers)
target_link_libraries(clickd_readers PUBLIC clickd_model PRIVATE PkgConfig::ZLIB PkgConfig::ZSTD)
clickd_embed(clickd_readers readers/binary/*.py)

# Apart from the executable, since the tests link a second one.
clickd_library(clickd_program EXCEPT "^(main.c|mpi/|readers/)")
target_link_libraries(clickd_program PUBLIC clickd_daemon clickd_readers)

add_executable(clickd main.c)
target_link_libraries(clickd PRIVATE clickd_program)
set_target_properties(clickd PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
