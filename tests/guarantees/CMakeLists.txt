add_library(known_faults_in_c OBJECT known_faults.c)
set_target_properties(known_faults_in_c PROPERTIES C_STANDARD 99)
target_link_libraries(known_faults_in_c PRIVATE opdock opdock_internal)

opdock_add_test(guarantees_test
  SOURCES known_faults_test.cpp process_test.cpp
  LIBRARIES known_faults_in_c opdock
  DEPENDS core_ops cus_square registry_blank test_faults)
set_target_properties(guarantees_test PROPERTIES UNITY_BUILD ON)
target_compile_definitions(guarantees_test PRIVATE
  BLANK_PLUGIN="$<TARGET_FILE:registry_blank>"
  FAULTS_PLUGIN="$<TARGET_FILE:test_faults>")
# `./dev test slow` runs these.
set_tests_properties(guarantees_test PROPERTIES ENVIRONMENT "GTEST_FILTER=-Slow.*")
