foreach(subject addresses join join_clock join_model journal journal_places prometheus sightings)
  clickd_unit_test(test_${subject} clickd_daemon)
endforeach()
clickd_unit_test(test_learner clickd_daemon model_fixture)
