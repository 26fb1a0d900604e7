# Plugins that together use every schema key and kernel form. They land in build/tests/plugins/.
opdock_add_plugin(test_elements SCHEMA elements.json
  SOURCES elements.hpp element_attributes.hpp host_only.cpp)
opdock_add_plugin(test_general SCHEMA general.json
  SOURCES general.cpp general.cu layouts.cpp state_forward.cpp state_backward.cpp)
opdock_add_plugin(test_faults SCHEMA faults.json SOURCES faults.cpp)

foreach(plugin test_elements test_general test_faults)
  set_target_properties(${plugin} PROPERTIES
    CXX_STANDARD 17 LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/plugins")
  target_compile_options(${plugin} PRIVATE -Wall -Wextra)
endforeach()
