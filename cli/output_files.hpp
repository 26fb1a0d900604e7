#pragma once

#include <opdock/tensor.hpp>

namespace opdock::cli {

/// Saves each row-major CPU tensor as a .npy file. No file changes until all are written in full.
void save_all(std::span<const std::string> paths, std::span<const Tensor> tensors);

}  // namespace opdock::cli
