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
clickd_repeat_on_cuda(test_admission)
clickd_repeat_on_cuda(test_attention)
clickd_repeat_on_cuda(test_bounded_replay)
clickd_repeat_on_cuda(test_context)
clickd_repeat_on_cuda(test_forgetting)
clickd_repeat_on_cuda(test_scoring)
clickd_repeat_on_cuda(test_training)

if(NOT TARGET clickd_cuda_emulated)
  return()
endif()
foreach(name test_card_keys test_card_scoring test_gpu_use)
  clickd_unit_test(${name} model_fixture)
  clickd_use_emulator(${name} ${name})
endforeach()

# Builds test_card_scoring with a copy of SOURCE in which RIGHT is replaced by WRONG. The test
# planted_NAME passes if CASE then finds a wrong score.
function(clickd_plant_bug name case source right wrong)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${source})
  file(READ ${PROJECT_SOURCE_DIR}/${source} text)
  string(REPLACE "${right}" "${wrong}" planted "${text}")
  if(planted STREQUAL text)
    message(FATAL_ERROR "planted_${name}: ${source} no longer has the text: ${right}")
  endif()
  set(copy ${CMAKE_CURRENT_BINARY_DIR}/planted_${name}.c)
  file(CONFIGURE OUTPUT ${copy} CONTENT "${planted}" @ONLY)
  add_executable(planted_${name} ${copy} $<TARGET_OBJECTS:test_card_scoring>)
  target_link_libraries(planted_${name} PRIVATE model_fixture)
  add_test(NAME planted_${name} COMMAND planted_${name} ${case})
  clickd_use_emulator(planted_${name} planted_${name})
  set_tests_properties(planted_${name} PROPERTIES
    LABELS planted PASS_REGULAR_EXPRESSION "on the card and [^ ]+ on the CPU")
  # A case that fails leaves its memory behind.
  set_property(TEST planted_${name} APPEND PROPERTY ENVIRONMENT LSAN_OPTIONS=detect_leaks=0)
endfunction()

clickd_plant_bug(stale_index lanes_see_* cache/cache_index.c
  "note_row_gone(index, b, way);\n    b->absent |= 1U << way;\n    slot_note"
  "b->absent |= 1U << way;\n    slot_note")
clickd_plant_bug(slot_reused_under_a_reader no_slot_* model/scoring/card_scoring.c
  "    c->step = m->weights->step;"
  "    c->step = m->weights->step;
    row_probe_end(w->cursor, &(probe_misses){0}, err);
    graphs_replay(&c->graphs, index, batch_id_count(b));
    workspace_wait(w, ok, err);
    return row_probe_begin(w->cursor, &index, err);")
clickd_plant_bug(old_weights lanes_see_* model/network/fixed_weights.c
  "if (f->serial == served->serial)" "if (f->serial > 0)")
clickd_plant_bug(missing_wait lanes_see_* cache/row_probe.c
  "tiers->device->follow(c->stream, tiers->slot_stream);" "")
