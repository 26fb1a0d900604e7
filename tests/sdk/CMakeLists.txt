# Compiling these is the test.
add_library(abi_as_c99 OBJECT abi_layout.c)
set_target_properties(abi_as_c99 PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
add_library(abi_as_cpp17 OBJECT abi_layout.cpp)
set_target_properties(abi_as_cpp17 PROPERTIES CXX_STANDARD 17)
foreach(target abi_as_c99 abi_as_cpp17)
  target_link_libraries(${target} PRIVATE opdock::sdk)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Werror)
endforeach()

opdock_add_test(sdk_test
  SOURCES element_functions_test.cpp general_kernels_test.cpp span_functions_test.cpp
  LIBRARIES opdock ${CMAKE_DL_LIBS}
  DEPENDS abi_as_c99 abi_as_cpp17 core_ops test_elements test_faults test_general)
target_compile_definitions(sdk_test PRIVATE TEST_PLUGINS="${PROJECT_BINARY_DIR}/tests/plugins")

opdock_add_test(glue_test SOURCES glue_test.cpp LIBRARIES opdock_glue_steps)
