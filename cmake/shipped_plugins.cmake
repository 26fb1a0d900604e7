# Puts a plugin where the runtime looks for those that come with it.
function(opdock_ship_plugin name)
  set_target_properties(${name} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/opdock")
  target_compile_options(${name} PRIVATE -Wall -Wextra)
  install(TARGETS ${name} LIBRARY DESTINATION lib/opdock)
endfunction()
