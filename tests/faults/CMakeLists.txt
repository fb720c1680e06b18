add_executable(clickd-sabotaged saboteur.c recorder.c ${PROJECT_SOURCE_DIR}/cli/main.c)
target_link_libraries(clickd-sabotaged PRIVATE clickd_program)
target_link_options(clickd-sabotaged PRIVATE
  LINKER:--wrap=malloc,--wrap=calloc,--wrap=reallocarray,--wrap=aligned_alloc,--wrap=strdup)
set_target_properties(clickd-sabotaged PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
