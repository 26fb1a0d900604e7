// The input is a .npy file. What is read is printed, written and read again.
#include "cli/npy.hpp"

#include <algorithm>
#include <sstream>

#include "cli/elements.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace opdock::fuzz {
namespace {

Tensor read(std::string_view bytes) {
  std::istringstream stream{std::string(bytes)};
  return cli::read_npy(stream, "input.npy");
}

std::string written(const Tensor& tensor) {
  return cli::npy_header(tensor.dtype(), tensor.shape())
      .append(static_cast<const char*>(tensor.data()), tensor.size() * size_of(tensor.dtype()));
}

}  // namespace

void try_input(std::string_view input) {
  Tensor tensor;
  if (!is_accepted([&] { tensor = read(input); })) return;
  require(tensor.is_contiguous(), "the result is row-major");
  require(tensor.size() * int64_t(size_of(tensor.dtype())) < std::ssize(input),
          "every element comes from the file");
  cli::nested_text(tensor, 20);
  const std::string saved = written(tensor);
  require(written(read(saved)) == saved, "a saved tensor reads back the same");
}

}  // namespace opdock::fuzz
