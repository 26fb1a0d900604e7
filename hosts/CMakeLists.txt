# The adapters link the one libopdock, and no framework.
function(opdock_add_adapter name exports)
  add_library(${name} SHARED ${ARGN})
  target_link_libraries(${name} PRIVATE opdock opdock_internal Boost::headers)
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON LINK_DEPENDS "${exports}")
  # nodelete: hosts close a library while their programs still refer to it.
  target_link_options(${name} PRIVATE "LINKER:--version-script=${exports},-z,nodelete,-z,defs")
  install(TARGETS ${name} LIBRARY DESTINATION lib)
endfunction()

opdock_add_adapter(opdock_onnxruntime "${CMAKE_CURRENT_SOURCE_DIR}/onnxruntime/exports.map"
  onnxruntime/api.cpp onnxruntime/kernel.cpp onnxruntime/library.cpp onnxruntime/node.cpp
  onnxruntime/shapes.cpp)

if(OPDOCK_PYTHON)
  opdock_add_adapter(opdock_hosts "${PROJECT_SOURCE_DIR}/runtime/exports.map"
    flat/flat_graph.cpp flat/published.cpp flat/split_axes.cpp mindspore/kernel.cpp xla/handler.cpp)
endif()
