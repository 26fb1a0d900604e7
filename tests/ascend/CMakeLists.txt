add_library(stand_in_rules OBJECT stand_in_test.cpp)
target_compile_options(stand_in_rules PRIVATE -O0)
target_link_libraries(stand_in_rules PRIVATE opdock_internal GTest::gtest)
opdock_add_test(stand_in_8_test LIBRARIES stand_in_rules stand_in_8_opapi)
opdock_add_test(stand_in_9_test LIBRARIES stand_in_rules stand_in_9_opapi_math stand_in_9_opapi_nn)

opdock_add_plugin(aclnn_calls SCHEMA aclnn_calls.json SOURCES aclnn_calls.cpp)
set_target_properties(aclnn_calls PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
add_library(ascend_backend_cases OBJECT backend_test.cpp)
target_compile_options(ascend_backend_cases PRIVATE -O0)
target_compile_definitions(ascend_backend_cases PRIVATE
  ACLNN_CALLS_PLUGIN="$<TARGET_FILE:aclnn_calls>")
target_link_libraries(ascend_backend_cases PRIVATE opdock_internal GTest::gmock PUBLIC opdock)
opdock_add_test(ascend_8_test LIBRARIES ascend_backend_cases stand_in_8_ascendcl
  DEPENDS ascend_stand_in aclnn_calls core_ops cus_square)
opdock_add_test(ascend_9_test LIBRARIES ascend_backend_cases stand_in_9_acl_rt
  DEPENDS ascend_stand_in aclnn_calls core_ops cus_square)
