add_library(opdock_nvrtc STATIC compiler.cpp vendor_library.cpp)
target_link_libraries(opdock_nvrtc PUBLIC opdock_schema PRIVATE Boost::headers ${CMAKE_DL_LIBS})
