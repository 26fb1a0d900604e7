opdock_add_test(cuda_planning_test SOURCES planning_test.cpp LIBRARIES opdock)

if(NOT (OPDOCK_CUDA AND CUDAToolkit_FOUND))
  return()
endif()

set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
opdock_add_plugin(cuda_cases SCHEMA plugin/cuda_cases.json SOURCES plugin/cuda_cases.hpp)
block()
  set(CMAKE_CUDA_ARCHITECTURES 75-real)
  opdock_add_plugin(other_card SCHEMA plugin/other_card.json
    SOURCES plugin/other_card.cpp plugin/other_card.cu)
endblock()

add_library(cuda_test_settings INTERFACE)
add_dependencies(cuda_test_settings core_ops cus_square cuda_cases other_card)
target_link_libraries(cuda_test_settings INTERFACE opdock)
target_include_directories(cuda_test_settings SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS})
target_compile_definitions(cuda_test_settings INTERFACE
  CASES_PLUGIN="$<TARGET_FILE:cuda_cases>"
  OTHER_CARD_PLUGIN="$<TARGET_FILE:other_card>"
  DRIVER_STUB="${CUDA_cuda_driver_LIBRARY}")

opdock_add_test(cuda_compile_test SOURCES compile_test.cpp LIBRARIES cuda_test_settings)

add_library(cuda_device_cases OBJECT elementwise_test.cpp reduction_test.cpp stream_test.cpp)
set_target_properties(cuda_device_cases PROPERTIES UNITY_BUILD ON)
target_compile_options(cuda_device_cases PRIVATE -O0)
target_link_libraries(cuda_device_cases PUBLIC cuda_test_settings opdock_internal GTest::gmock)

opdock_add_test(cuda_test LIBRARIES cuda_device_cases LABELS cuda)
set_tests_properties(cuda_test PROPERTIES
  SKIP_REGULAR_EXPRESSION "needs a CUDA card"
  ENVIRONMENT "OPDOCK_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/card-cache")

# The stand-in is a part of what makes its kernels, so none is kept from the run before.
set(cache "${CMAKE_CURRENT_BINARY_DIR}/stand-in-cache")
add_test(NAME cuda_stand_in_cache_is_emptied COMMAND "${CMAKE_COMMAND}" -E rm -rf "${cache}")
set_tests_properties(cuda_stand_in_cache_is_emptied PROPERTIES FIXTURES_SETUP cuda_stand_in)

opdock_add_test(cuda_test_on_stand_in SOURCES stand_in_test.cpp
  LIBRARIES cuda_device_cases DEPENDS cuda_stand_in nvrtc_stand_in)
set(environment
  "LD_LIBRARY_PATH=path_list_prepend:$<TARGET_FILE_DIR:cuda_stand_in>"
  "OPDOCK_NVRTC=set:$<TARGET_FILE:nvrtc_stand_in>"
  "OPDOCK_CACHE_DIR=set:${cache}"
  "OPDOCK_REQUIRE_DEVICE=set:cuda")
set_tests_properties(cuda_test_on_stand_in PROPERTIES
  FIXTURES_REQUIRED cuda_stand_in ENVIRONMENT_MODIFICATION "${environment}")
