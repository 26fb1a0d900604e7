#pragma once

#include <opdock/tensor.hpp>

namespace opdock {

/// A tensor kept for backward, which notices opdock's writes to it.
class SavedTensor {
 public:
  explicit SavedTensor(Tensor tensor);
  SavedTensor(SavedTensor&&) noexcept = default;
  SavedTensor& operator=(SavedTensor&&) = delete;
  ~SavedTensor();

  /// Throws when it has been written to since. `name` is the op that saved it.
  const Tensor& get(std::string_view name) const;

 private:
  Tensor tensor_;
  uint32_t version_ = 0;
};

}  // namespace opdock
