# A strict stand-in for the NVIDIA driver and NVRTC. It is never installed, and only a program with
# this folder on LD_LIBRARY_PATH finds it.
if(NOT (OPDOCK_CUDA AND CUDAToolkit_FOUND))
  return()
endif()

add_library(cuda_stand_in SHARED blocks.cpp driver.cpp graphs.cpp machine.cpp memory.cpp)
set_target_properties(cuda_stand_in PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
# With this, cuda.h declares each function under its exported name.
target_compile_definitions(cuda_stand_in PRIVATE __CUDA_API_VERSION_INTERNAL)
target_link_libraries(cuda_stand_in PRIVATE ${CMAKE_DL_LIBS})

add_library(nvrtc_stand_in MODULE nvrtc.cpp)
target_compile_definitions(nvrtc_stand_in PRIVATE
  PRELUDE="${CMAKE_CURRENT_SOURCE_DIR}/prelude.hpp")

foreach(target cuda_stand_in nvrtc_stand_in)
  set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  target_include_directories(${target} SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  # Sanitizers cannot follow its fibers.
  target_compile_options(${target} PRIVATE -O1 -fno-sanitize=all -fcf-protection=none)
  target_link_libraries(${target} PRIVATE opdock_internal)
endforeach()
