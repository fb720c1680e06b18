add_executable(clickd-load main.c report.c requests.c trial.c)
target_link_libraries(clickd-load PRIVATE clickd_grpc)
set_target_properties(clickd-load PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
