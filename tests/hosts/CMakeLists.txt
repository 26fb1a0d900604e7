# The one test here that needs no framework.
if(NOT (TARGET opdock_hosts AND TARGET cuda_stand_in))
  return()
endif()

opdock_add_test(xla_handler_test SOURCES xla_handler_test.cpp
  LIBRARIES opdock opdock_hosts DEPENDS core_ops cuda_stand_in nvrtc_stand_in)
set(environment
  "LD_LIBRARY_PATH=path_list_prepend:$<TARGET_FILE_DIR:cuda_stand_in>"
  "OPDOCK_NVRTC=set:$<TARGET_FILE:nvrtc_stand_in>"
  "OPDOCK_CACHE_DIR=set:${PROJECT_BINARY_DIR}/tests/cuda/stand-in-cache")
set_tests_properties(xla_handler_test PROPERTIES
  FIXTURES_REQUIRED cuda_stand_in ENVIRONMENT_MODIFICATION "${environment}")
