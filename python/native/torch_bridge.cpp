#include "torch_bridge.hpp"

#include <fmt/ranges.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include "attributes.hpp"
#include "hosts/flat/flat_graph.hpp"
#include "jitted.hpp"
#include "op_object.hpp"
#include "runtime/tensor_memory.hpp"
#include "symbolic_shapes.hpp"
#include "torch_graph.hpp"
#include "torch_node.hpp"

namespace opdock::python {
namespace {

Tensor example_of(nb::handle leaf) {
  if (PyFloat_CheckExact(leaf.ptr())) return Tensor::scalar(PyFloat_AS_DOUBLE(leaf.ptr()));
  if (!is_tensor(leaf)) return plain_view(leaf);
  return is_placeholder(unwrap_tensor(leaf)) ? unwrap_tensor(leaf) : Tensor();
}

nb::object make_plan(nb::handle source, nb::handle jitted, const TracedFunction& traced,
                     const FlatCall& call) {
  const TraceNotes& notes = notes_of(traced);
  const TorchGraph::Options options{nb::cast<bool>(jitted.attr("fuse")), notes.findings.is_long};
  nb::list arguments;
  const auto stand_in = [&](size_t index) {
    const Tensor& input = call.inputs[index];
    return input.is_scalar() ? call.leaves[index] : wrap_tensor(placeholder(type_of(input)));
  };
  for (const nb::object& argument : call.tree.build(stand_in)) arguments.append(argument);
  return source.attr("traced")(TorchGraph::of(traced, span_of(call.inputs), options), arguments,
                               call.positional, notes.results, notes.findings.reads_shapes);
}

struct BoundCall {
  std::shared_ptr<TracedFunction> traced;
  nb::object inputs;
};

/// Empty unless the inputs are floats, plain tensors or placeholders. For an op, `keyed` names the
/// attributes whose floats are constants, as are those inside a list; otherwise it is None.
BoundCall find_plan(nb::handle source, nb::handle jitted, nb::handle keyed, const nb::tuple& args,
                    const nb::dict& kwargs) {
  FlatCall call(args.size());
  const auto add = [&](nb::handle value, nb::handle name) {
    const bool is_input =
        keyed.is_none() || (PyFloat_CheckExact(value.ptr()) &&
                            (!name || PySet_Contains(keyed.ptr(), name.ptr()) != 1));
    call.tree.add(value, is_input ? Tree::Numbers::floats_are_leaves : Tree::Numbers::constants,
                  call.leaves);
  };
  for (const nb::handle value : args) add(value, {});
  for (const auto& [name, value] : kwargs) add(value, name);
  if (kwargs.size() > 0) call.tree.add(items_of(kwargs), Tree::Numbers::constants, call.leaves);

  nb::object inputs = checked(PyTuple_New(Py_ssize_t(call.leaves.size())));
  for (const nb::object& leaf : call.leaves) {
    PyTuple_SET_ITEM(inputs.ptr(), call.inputs.size(), leaf.inc_ref().ptr());
    if (!call.inputs.emplace_back(example_of(leaf))) return {};
  }
  std::shared_ptr<TracedFunction> traced = trace_of(jitted, call);
  nb::object& plan = notes_of(*traced).torch_plan;
  if (!plan.is_valid()) plan = make_plan(source, jitted, *traced, call);
  return {std::move(traced), std::move(inputs)};
}

/// The plan of a call and its inputs, or None.
nb::object bind_call(nb::handle source, nb::handle jitted, nb::handle keyed, const nb::tuple& args,
                     const nb::dict& kwargs) {
  const auto [traced, inputs] = find_plan(source, jitted, keyed, args, kwargs);
  if (!traced) return nb::none();
  return nb::make_tuple(notes_of(*traced).torch_plan, inputs);
}

nb::object nested(const Tree& tree, nb::handle leaves) {
  return std::move(tree.build([&](size_t index) { return nb::object(leaves[index]); })[0]);
}

/// The result of a call, or NotImplemented where torch's dispatcher must see it.
nb::object call_directly(nb::handle source, nb::handle jitted, nb::handle keyed,
                         const nb::tuple& args, const nb::dict& kwargs) {
  const auto [traced, inputs] =
      is_watched() ? BoundCall() : find_plan(source, jitted, keyed, args, kwargs);
  const nb::object outputs =
      traced ? invoke_directly(notes_of(*traced).torch_plan, inputs) : nb::none();
  return outputs.is_none() ? nb::not_implemented() : nested(notes_of(*traced).results, outputs);
}

nb::list value_types(const TorchGraph& self) {
  nb::list types;
  for (const auto& [type, weak] : self.graph().values) {
    types.append(
        nb::make_tuple(name_of(type.dtype), shape_tuple(type.shape), to_string(type.device), weak));
  }
  return types;
}

/// What decides the types of the results, apart from those of the inputs.
std::string outline(const TorchGraph& self) {
  std::string text = fmt::format("{}", self.graph().outputs);
  for (const Node& node : self.graph().nodes) {
    text += fmt::format("\n{} {}", int(node.action), node.inputs);
    if (!node.op) continue;
    text += fmt::format(" {} {}", node.op->qualified_name,
                        std::hash<std::string>()(node.op->plugin->schema.json));
    const Attrs attrs = resolve_attrs(*node.op, node.attrs);
    for (size_t attr = 0; attr < node.op->schema->attrs.size(); ++attr) {
      if (node.op->schema->attrs[attr].read_by_shapes)
        text += to_string(attrs.bound()->values[attr]);
    }
  }
  return text;
}

/// Walks the graph for an exporter. `emit(op, arguments, dtypes, attributes, outputs)` gets each
/// call's inputs by argument, the dtypes that these take, and the values that it makes, by
/// argument. It returns a dict of stand-ins for those. Arithmetic on numbers is done here.
nb::list export_calls(const TorchGraph& self, std::string_view name, nb::handle inputs,
                      nb::handle emit) {
  const Graph& graph = self.graph();
  std::vector<nb::object> values(graph.values.size());
  for (const Capture& capture : graph.captures) values[capture.value] = wrap_result(capture.tensor);
  for (size_t input = 0; input < graph.inputs.size(); ++input) {
    values[graph.inputs[input]] = inputs[input];
  }
  const auto scalars = [&](const std::vector<int>& chosen) {
    Exchange exchange(Exchange::Purpose::compute);
    Tensors found;
    for (const int value : chosen) {
      found.push_back(value == no_value ? Tensor()
                                        : exchange.take(values[value], {name, "a number"}));
    }
    return found;
  };

  for (const Node& node : graph.nodes) {
    if (node.action == Action::stop_gradient || node.action == Action::copy) {
      values[node.outputs[0]] = values[node.inputs[0]];
      continue;
    }
    if (node.action != Action::call || node.mutates()) {
      fail(ErrorKind::type, "{}: a gradient or a write in place cannot be exported", name);
    }
    const Attrs attrs = node.attr_inputs.empty()
                            ? resolve_attrs(*node.op, node.attrs)
                            : with_traced_attrs(node.attrs, scalars(node.attr_inputs));
    if (node.scalars.stay_scalar) {
      Tensor result;
      node.issue(scalars(node.inputs), attrs, {&result, 1});
      values[node.outputs[0]] = wrap_result(result);
      continue;
    }
    Tensors stand_ins;
    const CheckedCall call = hosts::check_node(graph, node, stand_ins);
    nb::list arguments, dtypes, attributes, outputs;
    auto value = node.inputs.begin();
    for (size_t input = 0; input < call.inputs.size(); ++input) {
      nb::list items;
      for (size_t left = call.inputs[input].size(); left > 0; --left)
        items.append(values[*value++]);
      arguments.append(items);
      dtypes.append(name_of(call.input_dtype(input)));
    }
    for (const AttrValue& attr : attrs.bound()->values) attributes.append(attr_to_python(attr));
    value = node.outputs.begin();
    for (const auto& output : call.shapes.outputs) {
      outputs.append(std::vector(value, value + int64_t(output.size())));
      value += int64_t(output.size());
    }
    const nb::object made = emit(op_object(*node.op), arguments, dtypes, attributes, outputs);
    for (const auto& [index, stand_in] : nb::cast<nb::dict>(made))
      values[nb::cast<int>(index)] = nb::borrow(stand_in);
  }
  nb::list results;
  for (const int output : graph.outputs) results.append(values[output]);
  return results;
}

}  // namespace

PyObject* get_torch_key(PyObject* self, void* /*closure*/) {
  return guarded([&] {
    return nb::object(python_part("torch._plans", "source_of")(nb::handle(self)).attr("key"));
  });
}

void add_torch_bridge(nb::module_& module) {
  module.def("bind_call", bind_call, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg());
  module.def("call_directly", call_directly, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(),
             nb::arg());
  add_torch_node(module);
  // The slot stays, so only a look at the class, as Dynamo takes, finds the function.
  module.def("show_call_as", [](const nb::type_object& type, nb::handle function) {
    auto* raw = reinterpret_cast<PyTypeObject*>(type.ptr());
    nb::borrow<nb::dict>(raw->tp_dict)["__call__"] = function;
    PyType_Modified(raw);
  });
  module.def("placeholder", [](nb::handle dtype, const Shape& shape, std::string_view device) {
    const DType found = require_dtype(dtype, {"placeholder", "dtype"});
    return wrap_tensor(placeholder({found, shape, parse_device(device)}));
  });
  nb::class_<Tree>(module, "Nesting").def("fill", nested);
  nb::class_<TorchGraph>(module, "TorchGraph")
      .def("run", &TorchGraph::run)
      .def("forward", &TorchGraph::forward)
      .def("backward", &TorchGraph::backward)
      .def("with_leading_axis", &TorchGraph::with_leading_axis)
      .def("value_types", value_types)
      .def("outline", outline)
      .def("export_calls", export_calls)
      .def("symbolic_shapes",
           [](const TorchGraph& self, nb::handle shapes) {
             return symbolic_shapes(self.graph(), shapes);
           })
      .def_prop_ro("flat", &TorchGraph::graph)
      .def_prop_ro("written", &TorchGraph::written)
      .def_prop_ro("inputs", [](const TorchGraph& self) { return self.graph().inputs; })
      .def_prop_ro("outputs", [](const TorchGraph& self) { return self.graph().outputs; });
}

}  // namespace opdock::python
