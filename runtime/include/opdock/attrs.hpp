#pragma once

#include <opdock/registry.hpp>
#include <opdock/tensor.hpp>

#include <memory>

namespace opdock {

struct NamedAttr {
  NamedAttr(std::string_view name, AttrValue value) : name(name), value(std::move(value)) {}
  NamedAttr(std::string_view name, std::initializer_list<int64_t> values)
      : name(name), value(std::vector<int64_t>(values)) {}

  /// A scalar for a float attribute, such as a float argument inside `jit`.
  NamedAttr(std::string_view name, Tensor scalar) : name(name), scalar(std::move(scalar)) {}

  std::string_view name;
  AttrValue value;
  Tensor scalar;
};

/// An op's attributes, checked once, immutable and cheap to copy.
class Attrs {
 public:
  /// Stands for the defaults of whichever op it is passed to.
  Attrs() = default;
  Attrs(const Op& op, std::span<const NamedAttr> given);
  Attrs(const Op& op, std::initializer_list<NamedAttr> given)
      : Attrs(op, std::span(given.begin(), given.size())) {}

  struct Bound {
    const Op* op = nullptr;
    std::vector<AttrValue> values;  // in schema order
    Tensors traced;                 // empty, or per attribute the traced scalar that sets it
    std::vector<OpdockAttr> records;
    std::vector<const OpdockAttr*> pointers;
  };

  /// Null for the defaults.
  const Bound* bound() const { return bound_.get(); }

 private:
  std::shared_ptr<const Bound> bound_;
};

}  // namespace opdock
