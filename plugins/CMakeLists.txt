add_subdirectory(cus_square)
add_subdirectory(nn)
