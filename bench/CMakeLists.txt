find_package(benchmark REQUIRED)

add_executable(native_calls native_calls.cpp)
set_target_properties(native_calls PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(native_calls PRIVATE opdock opdock_internal benchmark::benchmark)
add_dependencies(native_calls core_ops cus_square)
