add_library(opdock_sdk INTERFACE)
add_library(opdock::sdk ALIAS opdock_sdk)
set_target_properties(opdock_sdk PROPERTIES EXPORT_NAME sdk)
target_include_directories(opdock_sdk INTERFACE
  "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>" "$<INSTALL_INTERFACE:include>")
install(TARGETS opdock_sdk EXPORT opdock_targets)

# Installs the files of `folder`, and links them into the same place in the build tree.
function(opdock_publish folder destination)
  install(DIRECTORY "${folder}/" DESTINATION "${destination}")
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE "${folder}" "${folder}/*")
  foreach(file IN LISTS files)
    set(link "${PROJECT_BINARY_DIR}/${destination}/${file}")
    cmake_path(GET link PARENT_PATH parent)
    file(MAKE_DIRECTORY "${parent}")
    file(CREATE_LINK "${folder}/${file}" "${link}" SYMBOLIC)
  endforeach()
endfunction()

foreach(part sdk schema registry runtime)
  opdock_publish("${PROJECT_SOURCE_DIR}/${part}/include" include)
endforeach()
opdock_publish("${CMAKE_CURRENT_SOURCE_DIR}/share" share/opdock)
opdock_publish("${CMAKE_CURRENT_SOURCE_DIR}/gpu_include" share/opdock/gpu_include)

set(package lib/cmake/opdock)
opdock_publish("${CMAKE_CURRENT_SOURCE_DIR}/cmake" ${package})
install(EXPORT opdock_targets NAMESPACE opdock:: FILE opdock-targets.cmake DESTINATION ${package})
export(EXPORT opdock_targets NAMESPACE opdock::
  FILE "${PROJECT_BINARY_DIR}/${package}/opdock-targets.cmake")

include(CMakePackageConfigHelpers)
set(version_file "${PROJECT_BINARY_DIR}/${package}/opdock-config-version.cmake")
write_basic_package_version_file("${version_file}" COMPATIBILITY SameMajorVersion)
install(FILES "${version_file}" DESTINATION ${package})

set_property(GLOBAL PROPERTY OPDOCK_SHARE_FOLDER "${PROJECT_BINARY_DIR}/share/opdock")
include(cmake/opdock_add_plugin.cmake)
