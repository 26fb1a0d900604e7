add_library(opdock_sdk INTERFACE)
add_library(opdock::sdk ALIAS opdock_sdk)
target_include_directories(opdock_sdk INTERFACE
  "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>" "$<INSTALL_INTERFACE:include>")
