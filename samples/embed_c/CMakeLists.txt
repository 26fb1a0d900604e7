cmake_minimum_required(VERSION 3.25)
project(embed_c LANGUAGES C)

find_package(opdock REQUIRED)
add_executable(embed_c main.c)
target_link_libraries(embed_c PRIVATE opdock::runtime)
