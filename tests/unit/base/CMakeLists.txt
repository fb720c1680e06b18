foreach(subject arena config error files priority sorter stored_json text thread_pool time_text work_queue)
  clickd_unit_test(test_${subject} clickd_base)
endforeach()
