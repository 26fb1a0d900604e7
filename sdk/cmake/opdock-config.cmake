# find_package(opdock) gives opdock_add_plugin, and the targets opdock::sdk and opdock::runtime.
if(CMAKE_VERSION VERSION_LESS 3.25)
  set(opdock_FOUND FALSE)
  set(opdock_NOT_FOUND_MESSAGE "opdock needs CMake 3.25 or later, and this is ${CMAKE_VERSION}")
  return()
endif()

include("${CMAKE_CURRENT_LIST_DIR}/opdock-targets.cmake")
get_filename_component(_opdock_share "${CMAKE_CURRENT_LIST_DIR}/../../../share/opdock" ABSOLUTE)
set_property(GLOBAL PROPERTY OPDOCK_SHARE_FOLDER "${_opdock_share}")
unset(_opdock_share)
include("${CMAKE_CURRENT_LIST_DIR}/opdock_add_plugin.cmake")
