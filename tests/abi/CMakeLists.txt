# Built from v1/ alone, with nothing of today's SDK.
add_library(frozen MODULE
  v1/plugin/elements_hpp.cpp v1/plugin/general_cpp.cpp v1/plugin/plugin-table.cpp)
target_include_directories(frozen PRIVATE v1/include)
target_compile_options(frozen PRIVATE -O0 -fvisibility=hidden)
set_target_properties(frozen PROPERTIES
  CXX_STANDARD 17
  EXPORT_COMPILE_COMMANDS OFF # clang-tidy must not ask for edits
  LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
