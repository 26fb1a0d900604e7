opdock_add_plugin(cus_square SCHEMA cus_square.json SOURCES cus_square.hpp cus_square_ascend.cpp)
opdock_ship_plugin(cus_square)
