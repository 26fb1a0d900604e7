// Finds the centre of some points by gradient descent, with the loss and its gradient as one graph.
#include <opdock/runtime.hpp>

#include <cstdio>

using opdock::Tensor, opdock::Tensors;

static void print(const char* label, const Tensor& tensor) {
  std::printf("%s:", label);
  for (const double value : tensor.to_vector<double>()) std::printf(" %.4g", value);
  std::printf("\n");
}

static void find_centre(opdock::Device device) {
  const Tensor points = Tensor::from<float>({1, 10, 2, 20, 6, 60}, {3, 2}, device);

  // Looks the names up once. opdock::load_plugin(path) would add a plugin of your own.
  const opdock::Op& square = opdock::find_op("CusSquare");
  const opdock::Op& mean = opdock::find_op("ReduceMean");
  const opdock::Function loss = [&](std::span<const Tensor> centre) -> Tensors {
    return {opdock::call(mean, {opdock::call(square, {points - centre[0]})})};
  };
  const opdock::Function step = opdock::jit([&](std::span<const Tensor> centre) -> Tensors {
    return {centre[0] - opdock::grad(loss, centre)[0] * Tensor::scalar(0.5)};
  });

  Tensors centre = {Tensor::from<float>({0, 0}, {2}, device)};
  print("first loss", loss(centre)[0]);
  for (int count = 0; count < 30; ++count) centre = step(centre);
  print("centre", centre[0]);
  print("last loss", loss(centre)[0]);
}

int main(int count, char** words) {
  int status = 0;
  try {
    find_centre(opdock::parse_device(count > 1 ? words[1] : "cpu"));
  } catch (const opdock::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    status = 1;
  }
  opdock::close_devices();
  return status;
}
