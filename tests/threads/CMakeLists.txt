opdock_add_test(threads_test SOURCES threads_test.cpp LIBRARIES opdock
  DEPENDS core_ops probes python_left python_left_edited)
target_compile_definitions(threads_test PRIVATE
  PROBES_PLUGIN="$<TARGET_FILE:probes>"
  FIRST_VERSION="$<TARGET_FILE:python_left>"
  SECOND_VERSION="$<TARGET_FILE:python_left_edited>")
