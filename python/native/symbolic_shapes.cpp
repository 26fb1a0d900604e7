#include "symbolic_shapes.hpp"

#include "schema/infer_shapes.hpp"

namespace opdock::python {
namespace symbolic {  // apart, so that argument-dependent lookup finds nothing else of the bindings

struct SymbolicDim {
  SymbolicDim() : SymbolicDim(int64_t{0}) {}
  explicit SymbolicDim(int64_t size) : held(nb::int_(size)) {}
  explicit SymbolicDim(nb::object size) : held(std::move(size)) {}

  using Dim = const SymbolicDim&;

  /// The host notes the answer as a condition of the program that it compiles.
  static bool holds(Dim a, int comparison, Dim b) {
    return nb::cast<bool>(python_part("torch._types", "decide")(
        checked(PyObject_RichCompare(a.held.ptr(), b.held.ptr(), comparison))));
  }

  friend SymbolicDim operator+(Dim a, Dim b) { return SymbolicDim(a.held + b.held); }
  friend SymbolicDim operator-(Dim a, Dim b) { return SymbolicDim(a.held - b.held); }
  friend SymbolicDim operator*(Dim a, Dim b) { return SymbolicDim(a.held * b.held); }
  friend bool operator==(Dim a, Dim b) { return holds(a, Py_EQ, b); }
  friend bool operator!=(Dim a, Dim b) { return holds(a, Py_NE, b); }
  friend bool operator<(Dim a, Dim b) { return holds(a, Py_LT, b); }
  friend bool operator<=(Dim a, Dim b) { return holds(a, Py_LE, b); }
  friend bool operator>(Dim a, Dim b) { return holds(a, Py_GT, b); }
  friend bool operator>=(Dim a, Dim b) { return holds(a, Py_GE, b); }

  friend SymbolicDim floor_divide(Dim a, Dim b) { return SymbolicDim(a.held.floor_div(b.held)); }
  friend SymbolicDim floor_modulo(Dim a, Dim b) {
    return SymbolicDim(checked(PyNumber_Remainder(a.held.ptr(), b.held.ptr())));
  }
  friend int64_t concrete(Dim dim) { return nb::cast<int64_t>(nb::int_(dim.held)); }
  friend double to_real(Dim dim) { return double(concrete(dim)); }
  friend std::string dim_text(Dim dim) { return std::string(text_of(nb::str(dim.held))); }

  nb::object held;
};

}  // namespace symbolic

namespace {

using symbolic::SymbolicDim;
using SymbolicShape = std::vector<SymbolicDim>;

/// False where an `infer` function or a formula decides a shape.
bool infer_call(const Graph& graph, const Node& node, std::vector<SymbolicShape>& shapes) {
  if (node.op->infer) return false;
  PerArgument<InputType> types(node.op->schema->inputs.size());
  PerArgument<SymbolicShape> given(types.size());
  auto input = node.inputs.begin();
  for (size_t argument = 0; argument < node.arg_sizes.size(); ++argument) {
    for (size_t item = 0; item < node.arg_sizes[argument]; ++item, ++input) {
      types[argument].push_back({graph.values[*input].type.dtype, graph.values[*input].weak});
      given[argument].push_back(shapes[*input]);
    }
  }
  const Attrs attrs = resolve_attrs(*node.op, node.attrs);
  auto inferred = infer_shapes<SymbolicDim>(*node.op->schema, types, given, attrs.bound()->values);
  auto output = node.outputs.begin();
  for (auto& argument : inferred.outputs) {
    for (std::optional<SymbolicShape>& shape : argument) {
      if (!shape) return false;
      shapes[*output++] = std::move(*shape);
    }
  }
  return true;
}

}  // namespace

nb::object symbolic_shapes(const Graph& graph, nb::handle input_shapes) {
  std::vector<SymbolicShape> shapes(graph.values.size());
  for (const Capture& capture : graph.captures) {
    for (const int64_t size : capture.tensor.shape()) shapes[capture.value].emplace_back(size);
  }
  for (size_t input = 0; input < graph.inputs.size(); ++input) {
    for (const nb::handle size : nb::object(input_shapes[input])) {
      shapes[graph.inputs[input]].emplace_back(nb::borrow(size));
    }
  }
  for (const Node& node : graph.nodes) {
    if (node.action == Action::vjp) return nb::none();
    if (node.action == Action::call) {
      if (!infer_call(graph, node, shapes)) return nb::none();
      continue;
    }
    // The other actions hand on their last inputs.
    const auto handed_on = std::span(node.inputs).last(node.outputs.size());
    for (size_t index = 0; index < handed_on.size(); ++index) {
      shapes[node.outputs[index]] = shapes[handed_on[index]];
    }
  }
  nb::list result;
  for (const SymbolicShape& shape : shapes) {
    nb::list sizes;
    for (const SymbolicDim& size : shape) sizes.append(size.held);
    result.append(sizes);
  }
  return result;
}

}  // namespace opdock::python
