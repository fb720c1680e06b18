add_library(model_fixture STATIC fixture.c)
target_link_libraries(model_fixture PUBLIC clickd_model PkgConfig::CMOCKA)

foreach(name test_admission test_averaging test_bounded_replay test_context test_encoder test_expiry
    test_forgetting test_large_commit test_list_text test_metrics test_number_scales test_pace
    test_request_memory
    test_scoring test_training test_values test_weighing)
  clickd_unit_test(${name} model_fixture)
endforeach()
clickd_unit_test(test_attention model_fixture)
clickd_unit_test(test_label_order model_fixture)
target_sources(test_label_order PRIVATE ${PROJECT_SOURCE_DIR}/cli/runs/label_order.c)
target_link_options(test_request_memory PRIVATE
  LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=reallocarray,--wrap=aligned_alloc)
clickd_repeat_on_cuda(test_attention)
clickd_repeat_on_cuda(test_bounded_replay)
clickd_repeat_on_cuda(test_context)
clickd_repeat_on_cuda(test_forgetting)
clickd_repeat_on_cuda(test_scoring)
clickd_repeat_on_cuda(test_training)

if(TARGET clickd_cuda_emulated)
  clickd_unit_test(test_gpu_use model_fixture)
  clickd_use_emulator(test_gpu_use test_gpu_use)
endif()
