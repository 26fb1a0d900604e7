// Written by opdock-glue. Do not edit.
#include <opdock/abi.h>
#include <opdock/detail/unit.hpp>

OPDOCK_EMBED_SCHEMA(1, "{\"plugin\":\"frozen\",\"version\":\"1.0.0\",\"ops\":[{\"name\":\"Cube\",\"pattern\":\"elementwise\",\"types\":{\"T\":[\"float16\",\"float32\"]},\"attrs\":[{\"name\":\"scale\",\"type\":\"float\",\"default\":1.0}],\"inputs\":[{\"name\":\"x\",\"type\":\"T\"}],\"outputs\":[{\"name\":\"y\",\"type\":\"T\"}],\"kernels\":{\"cpu\":{\"forward\":\"cube\",\"backward\":\"cube_grad\"},\"cuda\":{\"forward\":\"cube\",\"backward\":\"cube_grad\"}}},{\"name\":\"RowSums\",\"attrs\":[{\"name\":\"start\",\"type\":\"int\",\"default\":0,\"min\":0}],\"inputs\":[{\"name\":\"x\",\"type\":\"float32\",\"shape\":[\"*B\",\"D\"]}],\"outputs\":[{\"name\":\"y\",\"type\":\"float32\",\"shape\":[\"*B\"]}],\"require\":[\"D > 0\"],\"batch\":\"B\",\"kernels\":{\"cpu\":{\"forward\":\"row_sums\",\"state\":{\"type\":\"Start\",\"attrs\":[\"start\"]}}}},{\"name\":\"Positives\",\"inputs\":[{\"name\":\"xs\",\"type\":\"float32\",\"variadic\":true}],\"outputs\":[{\"name\":\"y\",\"type\":\"float32\",\"shape\":[\"?\"]}],\"kernels\":{\"cpu\":{\"forward\":\"positives\"}}},{\"name\":\"Reversed\",\"inputs\":[{\"name\":\"x\",\"type\":\"float32\",\"shape\":[\"N\"]}],\"outputs\":[{\"name\":\"y\",\"type\":\"float32\",\"view_of\":\"x\"}],\"infer\":\"reversed\"},{\"name\":\"Centred\",\"inputs\":[{\"name\":\"x\",\"type\":\"float32\",\"shape\":[\"*B\",\"D\"]}],\"outputs\":[{\"name\":\"y\",\"type\":\"float32\",\"like\":\"x\"}],\"formula\":{\"y\":\"Cube(x, scale=2.0) - ReduceSum(x, axis=[-1], keep_dims=True) / D\"}}]}");

extern const opdock::detail::Unit opdock_unit_elements_hpp;
extern const opdock::detail::Unit opdock_unit_general_cpp;

const OpdockPlugin* opdock_plugin_entry(const OpdockHost* host) {
  const opdock::detail::Unit* const units[] = {&opdock_unit_elements_hpp, &opdock_unit_general_cpp, nullptr};
  return opdock::detail::enter_plugin<10, 1>(host, units);
}
