foreach(subject addresses journal prometheus)
  clickd_unit_test(test_${subject} clickd_daemon)
endforeach()
clickd_unit_test(test_learner clickd_daemon model_fixture)
