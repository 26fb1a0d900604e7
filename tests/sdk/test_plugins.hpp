// What the tests of the test plugins share.
#pragma once

#include <gmock/gmock.h>
#include <opdock/runtime.hpp>

namespace opdock::sdk_test {

using Values = std::vector<double>;

inline std::string plugin_path(const std::string& name) {
  return TEST_PLUGINS "/libtest_" + name + ".so";
}

class WithTestPlugins : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    for (const char* name : {"elements", "general", "faults"}) load_plugin(plugin_path(name));
  }
};

inline Tensor tensor(const Values& values, Dims shape, DType dtype = DType::float32) {
  return Tensor::from(values, shape).to(dtype);
}

inline Tensor row(const Values& values, DType dtype = DType::float32) {
  return tensor(values, {std::ssize(values)}, dtype);
}

inline Values values_of(const Tensor& tensor) { return tensor.to_vector<double>(); }

inline Shape shape_of(const Tensor& tensor) {
  return {tensor.shape().begin(), tensor.shape().end()};
}

inline std::vector<Values> values_of(const Tensors& tensors) {
  std::vector<Values> values;
  for (const Tensor& tensor : tensors) values.push_back(tensor ? values_of(tensor) : Values());
  return values;
}

/// The gradients of an op with one output and no list.
inline std::vector<Values> gradients(const char* op, const Tensors& inputs, const Tensor& sens,
                                     std::initializer_list<NamedAttr> attrs = {}) {
  const auto forward = [&](std::span<const Tensor> given) {
    return Tensors{call(op, std::vector<Arg>(given.begin(), given.end()), attrs)};
  };
  return values_of(grad(forward, inputs, Tensors{sens}));
}

inline auto Fails(ErrorKind kind, const std::string& text) {
  return testing::Throws<Error>(
      testing::AllOf(testing::Property(&Error::kind, kind),
                     testing::ResultOf([](const Error& error) { return std::string(error.what()); },
                                       testing::HasSubstr(text))));
}

}  // namespace opdock::sdk_test
