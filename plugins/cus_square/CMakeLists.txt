opdock_add_plugin(cus_square SCHEMA cus_square.json SOURCES cus_square.hpp)
opdock_ship_plugin(cus_square)
