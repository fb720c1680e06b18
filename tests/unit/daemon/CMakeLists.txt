foreach(subject addresses join join_clock join_model join_queue journal journal_damage
                journal_places prometheus)
  clickd_unit_test(test_${subject} clickd_daemon)
endforeach()

add_library(learner_scene STATIC learner_scene.c)
target_link_libraries(learner_scene PUBLIC clickd_daemon model_fixture PkgConfig::CMOCKA)
foreach(subject lanes learner learner_marks learner_labels walk)
  clickd_unit_test(test_${subject} learner_scene)
endforeach()

add_library(served_scene STATIC served_scene.c)
target_link_libraries(served_scene PUBLIC clickd_daemon PkgConfig::CMOCKA)
foreach(subject fleet versions)
  clickd_unit_test(test_${subject} served_scene)
endforeach()

add_library(learning_rig STATIC audience.c learning_rig.c)
target_link_libraries(learning_rig PUBLIC clickd_daemon model_fixture)
clickd_unit_test(test_breaker learning_rig)
if(EXISTS /dev/shm) # on a disk, most of their time goes to syncs
  set_tests_properties(test_breaker test_journal_damage PROPERTIES ENVIRONMENT TMPDIR=/dev/shm)
endif()

# By far the longest, so it starts first.
set_tests_properties(test_breaker PROPERTIES COST 100)

clickd_unit_test(test_placement model_fixture)
clickd_repeat_on_cuda(test_placement)
