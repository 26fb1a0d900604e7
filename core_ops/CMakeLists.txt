opdock_add_plugin(core_ops SCHEMA core_ops.json SOURCES
  arithmetic.hpp cast.hpp comparison.hpp extrema.hpp select.hpp transcendental.hpp
  unary.hpp views.cpp ascend/elementwise.cpp ascend/reductions.cpp)
opdock_ship_plugin(core_ops)
