add_executable(clickd-driver card_answer.c lanes.c main.c make.c messages.c session.c timing.c)
target_link_libraries(clickd-driver PRIVATE clickd_model)
set_target_properties(clickd-driver PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
