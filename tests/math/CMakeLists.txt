# The loops are compiled as a plugin's are, so the tests see vectorised code.
add_library(math_functions STATIC functions.cpp)
target_compile_options(math_functions PRIVATE
  $<$<NOT:$<CONFIG:Debug>>:-O3> -fno-math-errno -fno-trapping-math)
target_link_libraries(math_functions PRIVATE opdock_internal opdock_sdk)

opdock_add_test(math_test SOURCES accuracy_test.cpp exact_test.cpp
  LIBRARIES math_functions opdock_sdk)

# Takes minutes: `./dev test math`.
add_executable(every_float EXCLUDE_FROM_ALL every_float.cpp)
set_target_properties(every_float PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
target_link_libraries(every_float PRIVATE math_functions opdock_internal TBB::tbb)
add_custom_target(check_every_float COMMAND every_float USES_TERMINAL)

# Building it is the test: the glue passes its GPU text through NVRTC.
opdock_add_plugin(gpu_text_sample SCHEMA gpu_text_sample.json SOURCES gpu_text_sample.hpp)
set_target_properties(gpu_text_sample PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
