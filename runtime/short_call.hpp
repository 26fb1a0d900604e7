// The commonest Program, reduced to what it needs: one span function on a few dense elements. Going
// through frames and steps would cost several times the function itself.
#pragma once

#include "registry/host.hpp"
#include "runtime/graph/primitives.hpp"
#include "runtime/tensor_memory.hpp"

namespace opdock {

class ShortCall {
 public:
  /// Null unless `graph`, lowered from `invocation`, is of this kind.
  static std::unique_ptr<ShortCall> from(const Invocation& invocation, const PrimitiveGraph& graph);

  /// Returns false, having done nothing, unless the call is like the one that this was made from.
  [[gnu::always_inline]] bool try_run(const Op& op, Args inputs, const Attrs& attrs,
                                      Tensor& output) const {
    if (&op != op_ || inputs.size() != input_count_) return false;
    const OpdockAttr* const* attr_records = default_records_;
    if (const Attrs::Bound* bound = attrs.bound()) {
      if (bound->op != op_ || !takes_any_attrs_ || !bound->traced.empty()) return false;
      attr_records = bound->pointers.data();
    } else if (!has_defaults_) {
      return false;
    }
    void* operands[max_inputs + 1];
    for (size_t index = 0; index < inputs.size(); ++index) {
      if (inputs[index].size() != 1 || !matches(inputs[index][0].body(), inputs_[index].header))
        return false;
      operands[index] = inputs[index][0].body()->data;
    }
    if (!output) {
      Tensor made(allocate_tensor(result_));
      operands[inputs.size()] = made.body()->data;
      apply(operands, attr_records);
      output = std::move(made);
      return true;
    }
    TensorBody* given = output.body();
    if (!matches(given, result_.header) || given->storage_owner->storage.read_only) return false;
    for (size_t index = 0; index < inputs.size(); ++index) {
      const int64_t ahead = static_cast<char*>(given->data) - static_cast<char*>(operands[index]);
      const bool is_apart = ahead >= inputs_[index].bytes || -ahead >= result_.bytes;
      if (!is_apart && (ahead != 0 || inputs_[index].bytes != result_.bytes)) return false;
    }
    count_write(given->storage_owner->storage);
    operands[inputs.size()] = given->data;
    apply(operands, attr_records);
    return true;
  }

 private:
  static constexpr size_t max_inputs = 3;

  struct Input {
    TensorHeader header;
    int64_t bytes = 0;
  };

  bool matches(const TensorBody* body, TensorHeader header) const {
    if (!body || std::bit_cast<uint64_t>(body->header) != std::bit_cast<uint64_t>(header))
      return false;
    const int64_t* dims = body->dims();
    for (auto wanted = result_.dims.begin(); wanted != result_.dims.end(); wanted += 2, dims += 2) {
      if (dims[0] != wanted[0] || dims[1] != wanted[1]) return false;
    }
    return true;
  }

  void apply(void* const* operands, const OpdockAttr* const* attr_records) const {
    if (const OpdockStatus status = span_(operands, result_.size, attr_records)) [[unlikely]] {
      throw_plugin_error(status, op_->schema->name);
    }
  }

  const Op* op_ = nullptr;
  OpdockSpanFn span_ = nullptr;
  size_t input_count_ = 0;
  std::array<Input, max_inputs> inputs_;
  TensorRecipe result_;  // the inputs have its shape and strides
  const OpdockAttr* const* default_records_ = nullptr;
  bool has_defaults_ = false;     // it was made from a call without attributes
  bool takes_any_attrs_ = false;  // no shape rule reads one
  Attrs planned_attrs_;
};

}  // namespace opdock
