find_package(GTest REQUIRED)

# opdock_add_test(name SOURCES ... [LIBRARIES ...] [DEPENDS ...] [LABELS ...])
# One GoogleTest program, run whole as one CTest test.
function(opdock_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;DEPENDS;LABELS")
  add_executable(${name} ${arg_SOURCES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
  # Test code spends its time in the compiler, not at run time.
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE opdock_internal GTest::gmock_main ${arg_LIBRARIES})
  if(arg_DEPENDS)
    add_dependencies(${name} ${arg_DEPENDS})
  endif()
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES LABELS "${arg_LABELS}")
endfunction()

# Each folder is one suite.
file(GLOB suites CONFIGURE_DEPENDS "*/CMakeLists.txt")
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory("${folder}")
endforeach()
