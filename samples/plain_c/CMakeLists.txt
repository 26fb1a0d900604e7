cmake_minimum_required(VERSION 3.25)
project(plain_c LANGUAGES C)

find_package(opdock REQUIRED)
add_library(plain_c MODULE plugin.c)
set_target_properties(plain_c PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF C_VISIBILITY_PRESET hidden)
target_link_libraries(plain_c PRIVATE opdock::sdk)  # only headers
