// Nested tuples, lists, named tuples and dicts, taken apart and put together again.
#pragma once

#include "exchange.hpp"

namespace opdock::python {

/// All of a nested value but its tensors.
class Tree {
 public:
  using Leaves = SmallVector<nb::object, 6>;
  using Key = SmallVector<char, 96>;

  /// Arrays are always leaves.
  enum class Numbers : uint8_t { constants, floats_are_leaves, leaves };

  /// Appends one value, and its leaves to `leaves`.
  void add(nb::handle value, Numbers numbers, Leaves& leaves);

  /// The values that were added, with `leaf(index)` in place of each leaf.
  SmallVector<nb::object> build(const std::function<nb::object(size_t)>& leaf) const;

  /// Equal for trees of the same form and constants. Objects other than numbers and strings enter
  /// by type and hash, so a match must be confirmed by `has_constants_of`.
  Key key() const;
  bool has_constants_of(const Tree& other) const;

  /// The constants, dict keys and container types.
  std::span<const nb::object> objects() const { return span_of(objects_); }

 private:
  enum class Kind : uint8_t { leaf, constant, tuple, list, dict };

  struct Node {
    Kind kind : 3;
    bool is_subclass : 1;  // its type is the next of `objects_`
    uint32_t size : 28;
  };

  class Builder;

  void add_container(nb::handle value, Kind kind, Numbers numbers, Leaves& leaves);

  SmallVector<Node, 8> nodes_;  // in pre-order; a dict's children are its keys and values in turns
  SmallVector<nb::object> objects_;
};

/// The tensors of a function's result. `tree` takes the rest.
Tensors flatten_result(nb::handle result, Tree& tree, std::string_view function);

/// `value`, with `function(leaf)` in place of each array.
nb::object map_tree(nb::handle function, nb::handle value);

}  // namespace opdock::python
