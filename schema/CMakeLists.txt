add_library(opdock_schema STATIC fail.cpp)
target_include_directories(opdock_schema PUBLIC include)
target_link_libraries(opdock_schema
  PUBLIC opdock_sdk opdock_internal
  PRIVATE nlohmann_json::nlohmann_json)
