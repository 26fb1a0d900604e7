cmake_minimum_required(VERSION 3.25)
project(embed_cpp LANGUAGES CXX)

find_package(opdock REQUIRED)
add_executable(embed_cpp main.cpp)
target_link_libraries(embed_cpp PRIVATE opdock::runtime)
