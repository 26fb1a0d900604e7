// Runs the model of infer.py, with no Python and no opdock header.
#include <onnxruntime_cxx_api.h>

#include <array>
#include <iostream>

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::cerr << "usage: infer libopdock_onnxruntime.so model.onnx\n";
    return 2;
  }
  const Ort::Env environment;
  Ort::SessionOptions options;
  options.RegisterCustomOpsLibrary(argv[1]);
  Ort::Session session(environment, argv[2], options);

  std::array<float, 6> values = {1, 2, 3, 4, 5, 6};
  const std::array<int64_t, 2> shape = {2, 3};
  const auto memory = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
  const Ort::Value x =
      Ort::Value::CreateTensor(memory, values.data(), values.size(), shape.data(), shape.size());
  const char *input = "x", *output = "y";
  const auto results = session.Run(Ort::RunOptions(), &input, &x, 1, &output, 1);
  const auto* y = results[0].GetTensorData<float>();
  std::cout << y[0] << ' ' << y[1] << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
