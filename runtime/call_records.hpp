// The C structs that describe one call to a plugin.
#pragma once

#include "registry/host.hpp"
#include "runtime/inline_array.hpp"
#include "runtime/invocation.hpp"
#include "schema/infer.hpp"

namespace opdock {

/// What stays the same from one call to the next.
struct CallShape {
  /// `tensor` has no data yet, and its shape and strides must outlive this. No value stands for a
  /// gradient that nobody needs.
  void add_argument(std::span<const std::optional<OpdockTensor>> argument);

  Device device;
  size_t input_count = 0;             // the arguments after these are outputs
  std::vector<int64_t> counts;        // per argument
  std::vector<OpdockTensor> tensors;  // a rank of -1 marks one that is left out
};

OpdockTensor describe(DType dtype, Dims shape, Dims strides, Device device);

class CallRecords {
 public:
  CallRecords(const CallShape& shape, std::span<const OpdockAttr* const> attrs,
              CallServices& services);

  OpdockCall& call() { return call_; }
  OpdockTensor& tensor(size_t index) { return tensors_[index]; }

  /// The index of `output` for `tensor`. Throws when it is not an output of this call.
  size_t index_of_output(const OpdockTensor* output);

 private:
  const CallShape& shape_;
  InlineArray<OpdockTensor, 12> tensors_;
  InlineArray<const OpdockTensor*, 12> tensor_pointers_;
  InlineArray<OpdockArgument, 12> arguments_;
  InlineArray<const OpdockArgument*, 12> argument_pointers_;
  OpdockCall call_;
};

/// Services that refuse everything but the shape symbols. Each kind of call overrides its own.
class BasicServices : public CallServices {
 public:
  explicit BasicServices(const std::vector<Symbol<int64_t>>& symbols) : symbols_(symbols) {}

  int64_t symbol_size(std::string_view symbol) override;
  void parallel_for(int64_t count, int64_t grain, OpdockLoopBody body, void* context) override;
  void* workspace(int64_t bytes) override;
  void allocate_output(const OpdockTensor* output, std::span<const int64_t> shape) override;
  void set_layout(const OpdockTensor* output, std::span<const int64_t> shape,
                  const int64_t* strides, int64_t offset) override;
  void* vendor_symbol(const char* name) override;

 protected:
  ~BasicServices() = default;

 private:
  const std::vector<Symbol<int64_t>>& symbols_;
};

}  // namespace opdock
