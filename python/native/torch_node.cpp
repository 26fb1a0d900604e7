#include "torch_node.hpp"

#include <algorithm>

#include "hosts.hpp"
#include "torch.hpp"
#include "torch_graph.hpp"

namespace opdock::python {
namespace {

// A node's arguments are its `Halves` and its `Symbols` or None, then the plan's inputs.
constexpr size_t first_input = 2;

/// Attribute names, and what `opdock.torch._autograd` has handed over. They are never freed.
struct NodeParts {
  static nb::handle name(const char* text) { return PyUnicode_InternFromString(text); }

  nb::handle kept = name("kept"), to_save = name("to_save"), graph = name("graph");
  nb::handle materialize_grads = name("materialize_grads"), selected = name("selected");
  nb::handle saved_tensors = name("saved_tensors"), saved_numbers = name("saved_numbers");
  nb::handle needs_input_grad = name("needs_input_grad"), halves = name("halves");
  nb::handle forward = name("forward"), backward = name("backward");
  nb::handle apply, add_halves, invoke, watchers, is_grad_enabled;
};

NodeParts& node_parts() {
  static NodeParts parts;
  return parts;
}

nb::object attribute(nb::handle object, nb::handle name) {
  return checked(PyObject_GetAttr(object.ptr(), name.ptr()));
}

std::span<PyObject* const> members(nb::handle list_or_tuple) {
  return {PySequence_Fast_ITEMS(list_or_tuple.ptr()),
          size_t(PySequence_Fast_GET_SIZE(list_or_tuple.ptr()))};
}

nb::object tuple_of(std::span<PyObject* const> items) {
  return Arguments(items.data(), items.size(), nullptr).positional_tuple();
}

nb::object run_plan(nb::handle plan, nb::handle inputs) {
  return nb::inst_ptr<TorchGraph>(attribute(plan, node_parts().graph))->run(inputs);
}

/// What `save_for_backward` and `set_materialize_grads(False)` would do.
void save(nb::handle context, nb::handle arguments, nb::handle outputs) {
  const NodeParts& parts = node_parts();
  const auto given = members(arguments), inputs = given.subspan(first_input);
  const auto chosen = [&](nb::handle name) {
    SmallVector<PyObject*> values;
    const nb::object positions = attribute(given[0], name);
    for (PyObject* number : members(positions)) {
      const size_t position = PyLong_AsSize_t(number);
      values.push_back(position < inputs.size() ? inputs[position]
                                                : members(outputs)[position - inputs.size()]);
    }
    return tuple_of(span_of(values));
  };
  const nb::object numbers = chosen(parts.saved_numbers);
  nb::setattr(context, parts.kept, tuple_of(std::array{given[0], given[1], numbers.ptr()}));
  nb::setattr(context, parts.to_save, chosen(parts.saved_tensors));
  nb::setattr(context, parts.materialize_grads, Py_False);
}

PyObject* node_forward(PyObject*, PyObject* const* values, Py_ssize_t count) {
  return guarded([&] {
    const std::span arguments(values + 1, count - 1);
    nb::object outputs = run_plan(attribute(arguments[0], node_parts().forward),
                                  tuple_of(arguments.subspan(first_input)));
    save(values[0], tuple_of(arguments), outputs);
    return outputs;
  });
}

PyObject* node_backward(PyObject*, PyObject* const* values, Py_ssize_t count) {
  return guarded([&] {
    const NodeParts& parts = node_parts();
    const nb::object kept = attribute(values[0], parts.kept);
    const nb::object saved = attribute(values[0], parts.saved_tensors);
    const nb::object needs = attribute(values[0], parts.needs_input_grad);
    const nb::handle halves = members(kept)[0], symbols = members(kept)[1];

    SmallVector<PyObject*, 8> operands, flags;
    for (const nb::handle group : {nb::handle(saved), nb::handle(members(kept)[2])}) {
      for (PyObject* value : members(group)) operands.push_back(value);
    }
    for (PyObject* needed : members(needs).subspan(first_input)) flags.push_back(needed);
    for (PyObject* cotangent : std::span(values + 1, count - 1)) {
      flags.push_back(cotangent == Py_None ? Py_False : Py_True);
      if (cotangent != Py_None) operands.push_back(cotangent);
    }
    const nb::object key = tuple_of(span_of(flags));
    nb::object plan =
        nb::borrow(PyDict_GetItem(attribute(halves, parts.backward).ptr(), key.ptr()));
    if (!plan.is_valid()) plan = halves.attr("add_backward")(key);

    SmallVector<PyObject*, 8> gradients(members(needs).size(), Py_None);
    const nb::object targets = attribute(plan, parts.selected);
    if (members(targets).empty()) return tuple_of(span_of(gradients));
    const nb::object inputs = tuple_of(span_of(operands));
    nb::object found = is_watched() ? nb::none() : invoke_directly(plan, inputs);
    if (found.is_none()) found = items_of(parts.invoke(plan, inputs, symbols));
    auto gradient = members(found).begin();
    for (PyObject* target : members(targets)) {
      gradients[first_input + PyLong_AsSize_t(target)] = *gradient++;
    }
    return tuple_of(span_of(gradients));
  });
}

void connect_node(nb::handle apply, nb::handle add_halves, nb::handle invoke,
                  const nb::tuple& watchers, nb::handle is_grad_enabled) {
  NodeParts& parts = node_parts();
  parts.apply = apply.inc_ref();
  parts.add_halves = add_halves.inc_ref();
  parts.invoke = invoke.inc_ref();
  parts.watchers = watchers.inc_ref();
  parts.is_grad_enabled = is_grad_enabled.inc_ref();
}

bool says_yes(nb::handle question) {
  return PyObject_IsTrue(checked(PyObject_CallNoArgs(question.ptr())).ptr()) != 0;
}

/// The positions of the inputs that require grad; None unless all are floats or plain tensors.
nb::object requiring_grad(nb::handle inputs) {
  const nb::tuple given = items_of(inputs);
  SmallVector<nb::object> numbers;
  SmallVector<PyObject*> positions;
  for (size_t position = 0; position < given.size(); ++position) {
    PyObject* input = members(given)[position];
    if (PyFloat_CheckExact(input)) continue;
    if (!plain_view(input)) return nb::none();
    if (!host_of(input).torch->requires_grad(input)) continue;
    positions.push_back(numbers.emplace_back(nb::int_(position)).ptr());
  }
  return tuple_of(span_of(positions));
}

}  // namespace

bool is_watched() { return std::ranges::any_of(members(node_parts().watchers), says_yes); }

nb::object invoke_directly(nb::handle plan, nb::handle inputs) {
  const NodeParts& parts = node_parts();
  nb::object wanted = requiring_grad(inputs);
  if (wanted.is_none()) return wanted;
  if (members(wanted).empty() || !says_yes(parts.is_grad_enabled)) return run_plan(plan, inputs);

  nb::object halves = nb::borrow(PyDict_GetItem(attribute(plan, parts.halves).ptr(), wanted.ptr()));
  if (!halves.is_valid()) halves = parts.add_halves(plan, wanted);
  SmallVector<PyObject*, 8> arguments = {halves.ptr(), Py_None};
  const nb::tuple given = items_of(inputs);
  for (PyObject* input : members(given)) arguments.push_back(input);
  return checked(PyObject_Call(parts.apply.ptr(), tuple_of(span_of(arguments)).ptr(), nullptr));
}

void add_torch_node(nb::module_& module) {
  const auto entry = [](auto* function) {
    return reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(function));
  };
  static std::array<PyMethodDef, 2> methods = {
      {{"node_forward", entry(node_forward), METH_FASTCALL},
       {"node_backward", entry(node_backward), METH_FASTCALL}}};
  for (PyMethodDef& method : methods) {
    module.attr(method.ml_name) = checked(PyCFunction_New(&method, nullptr));
  }
  // torch looks this one up on the context, so it must bind.
  module.attr("node_apply") =
      checked(PyInstanceMethod_New(nb::object(module.attr("node_backward")).ptr()));
  module.def("save_for_node", [](nb::handle context, const nb::tuple& arguments,
                                 const nb::tuple& outputs) { save(context, arguments, outputs); });
  module.def("connect_node", connect_node);
  module.def("is_watched", is_watched);
  module.def("invoke_directly", invoke_directly);
}

}  // namespace opdock::python
