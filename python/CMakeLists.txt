find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(opdock_python NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(opdock_python PRIVATE
  opdock opdock_hosts opdock_internal Boost::headers Python::NumPy)
target_compile_options(opdock_python PRIVATE -fno-plt)
# One unit compiles in a fraction of the time, and a call inlines across the files.
set(package "${PROJECT_BINARY_DIR}/python/opdock")
set_target_properties(opdock_python PROPERTIES
  UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0
  OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY "${package}" INSTALL_RPATH "$ORIGIN/lib")

# Links complete the package in the build tree, so an edit to a Python file needs no build.
file(MAKE_DIRECTORY "${package}")
file(GLOB entries CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/opdock" opdock/*)
list(REMOVE_ITEM entries __pycache__)
foreach(entry IN LISTS entries)
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/opdock/${entry}" "${package}/${entry}" SYMBOLIC)
endforeach()

if(SKBUILD)
  include(wheel.cmake)
endif()
