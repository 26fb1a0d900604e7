add_library(registry_helper SHARED helper.c)
add_library(registry_blank MODULE blank_plugin.c)
add_library(registry_dependent MODULE blank_plugin.c)
foreach(plugin registry_blank registry_dependent)
  target_link_libraries(${plugin} PRIVATE opdock_sdk)
  target_compile_options(${plugin} PRIVATE -g)
endforeach()
target_compile_definitions(registry_dependent PRIVATE USES_HELPER)
target_link_libraries(registry_dependent PRIVATE registry_helper ${CMAKE_DL_LIBS})
set_target_properties(registry_dependent PROPERTIES
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "/nowhere;$ORIGIN/../libraries")
set_target_properties(registry_helper registry_blank registry_dependent PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

opdock_add_test(registry_test
  SOURCES loading_test.cpp names_test.cpp
  LIBRARIES opdock
  DEPENDS registry_blank registry_dependent core_ops cus_square)
target_compile_definitions(registry_test PRIVATE
  BLANK_PLUGIN="$<TARGET_FILE:registry_blank>"
  DEPENDENT_PLUGIN="$<TARGET_FILE:registry_dependent>"
  HELPER_LIBRARY="$<TARGET_FILE:registry_helper>")
