# `opdock build` runs the same steps, without CMake.
add_library(opdock_glue_steps STATIC
  cpp_text.cpp files.cpp generate.cpp gpu_text.cpp recipe.cpp signature.cpp source_scan.cpp
  sources.cpp unit_writer.cpp)
target_link_libraries(opdock_glue_steps
  PUBLIC opdock_schema
  PRIVATE opdock_nvrtc nlohmann_json::nlohmann_json)

add_executable(opdock_glue main.cpp)
add_executable(opdock::glue ALIAS opdock_glue)
set_target_properties(opdock_glue PROPERTIES OUTPUT_NAME opdock-glue EXPORT_NAME glue)
target_link_libraries(opdock_glue PRIVATE opdock_glue_steps)
install(TARGETS opdock_glue EXPORT opdock_targets RUNTIME DESTINATION bin)
