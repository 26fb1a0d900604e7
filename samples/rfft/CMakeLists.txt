cmake_minimum_required(VERSION 3.25)
project(rfft LANGUAGES CXX)

find_package(opdock REQUIRED)
opdock_add_plugin(rfft SCHEMA rfft.json SOURCES cpu.cpp cuda.cu)

find_path(fftw_headers fftw3.h REQUIRED)
find_library(fftw fftw3f REQUIRED)
find_library(fftw_threads fftw3f_threads REQUIRED)
target_include_directories(rfft PRIVATE "${fftw_headers}")
target_link_libraries(rfft PRIVATE "${fftw_threads}" "${fftw}")

# opdock_add_plugin has looked for the CUDA Toolkit, and left cuda.cu out if there is none.
target_link_libraries(rfft PRIVATE $<TARGET_NAME_IF_EXISTS:CUDA::cufft>)
