# NVRTC compiles the files of device/ with each kernel, so the library holds them as text.
set(device_library "")
foreach(file device/geometry.hpp device/values.cuh device/loops.cuh)
  file(READ ${file} text)
  string(APPEND device_library "${text}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
endforeach()
configure_file(device_library.hpp.in generated/device_library.hpp @ONLY)
target_include_directories(opdock PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/generated")

target_link_libraries(opdock PRIVATE opdock_nvrtc)
target_sources(opdock PRIVATE
  disk_cache.cpp kernel_compiler.cpp kernel_parameters.cpp kernel_source.cpp launch_plan.cpp)

if(OPDOCK_CUDA AND CUDAToolkit_FOUND)
  # The toolkit gives headers alone: the driver is opened at run time.
  target_include_directories(opdock SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_sources(opdock PRIVATE
    backend.cpp card.cpp driver.cpp graph_replay.cpp group_kernel.cpp kernel_library.cpp
    memory_pool.cpp)
else()
  target_sources(opdock PRIVATE absent.cpp)
endif()
