# Libraries with CANN's names that compute on the CPU and refuse every misuse of ACL.
# build/ascend-stand-in imitates CANN 9.x, and build/ascend-stand-in/8.1 imitates 8.1.
set(home "${PROJECT_BINARY_DIR}/ascend-stand-in")
set(CMAKE_CXX_STANDARD 17)
add_compile_options(-O1 -Wall -Wextra -Wmissing-declarations -ffp-contract=off)
# As with CANN, callers declare the C functions with types of their own.
add_compile_options($<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)

add_library(stand_in_runtime OBJECT machine.cpp contexts.cpp streams.cpp memory.cpp)
add_library(stand_in_base OBJECT numbers.cpp descriptors.cpp plan.cpp views.cpp)
add_library(stand_in_math OBJECT elementwise_operators.cpp layout_operators.cpp)
add_library(stand_in_nn OBJECT nn_operators.cpp)
add_library(stand_in_newer OBJECT newer_operators.cpp)
# Most of the time goes into parsing the standard headers.
set_target_properties(stand_in_runtime stand_in_base stand_in_math PROPERTIES UNITY_BUILD ON)

add_custom_target(ascend_stand_in)

function(add_stand_in_library version name folder)
  cmake_parse_arguments(PARSE_ARGV 3 arg "" "" "SOURCES;OBJECTS;NEEDS")
  set(target stand_in_${version}_${name})
  add_library(${target} SHARED ${arg_SOURCES})
  list(TRANSFORM arg_NEEDS PREPEND stand_in_${version}_)
  target_link_libraries(${target} PRIVATE ${arg_OBJECTS} PUBLIC ${arg_NEEDS})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY "${folder}")
  add_dependencies(ascend_stand_in ${target})
endfunction()

set(lib "${home}/lib64")
add_stand_in_library(9 acl_rt "${lib}" SOURCES version_9.cpp OBJECTS stand_in_runtime)
add_stand_in_library(9 nnopbase "${lib}" OBJECTS stand_in_base NEEDS acl_rt)
add_stand_in_library(9 opapi_math "${lib}"
  SOURCES operator_library.cpp OBJECTS stand_in_math stand_in_newer NEEDS nnopbase)
add_stand_in_library(9 opapi_nn "${lib}" OBJECTS stand_in_nn NEEDS nnopbase)
add_stand_in_library(9 opapi "${lib}"
  SOURCES operator_library.cpp OBJECTS stand_in_math stand_in_newer stand_in_nn NEEDS nnopbase)
target_compile_definitions(stand_in_9_opapi_math PRIVATE STAND_IN_IS_SPLIT_LIBRARY=true)
target_compile_definitions(stand_in_9_opapi PRIVATE STAND_IN_IS_SPLIT_LIBRARY=false)
add_stand_in_library(9 cust_opapi "${home}/opp/vendors/example/op_api/lib"
  SOURCES custom_operators.cpp NEEDS nnopbase)

set(lib "${home}/8.1/lib64")
add_stand_in_library(8 ascendcl "${lib}" SOURCES version_8.cpp OBJECTS stand_in_runtime)
add_stand_in_library(8 nnopbase "${lib}" OBJECTS stand_in_base NEEDS ascendcl)
add_stand_in_library(8 opapi "${lib}" OBJECTS stand_in_math stand_in_nn NEEDS nnopbase)
