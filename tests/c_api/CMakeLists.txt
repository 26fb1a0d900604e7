add_library(c_api_program OBJECT program.c)
set_target_properties(c_api_program PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_compile_options(c_api_program PRIVATE -Wall -Wextra -Wpedantic -Wno-missing-field-initializers)
target_link_libraries(c_api_program PRIVATE opdock)

opdock_add_test(c_api_test
  SOURCES c_api_test.cpp dlpack_test.cpp
  LIBRARIES c_api_program opdock
  DEPENDS core_ops cus_square tricky_ops)
target_compile_definitions(c_api_test PRIVATE TRICKY_OPS="$<TARGET_FILE:tricky_ops>")
