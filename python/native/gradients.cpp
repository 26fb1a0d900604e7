#include "gradients.hpp"

#include <mutex>

#include "literals.hpp"
#include "recording.hpp"
#include "tree.hpp"

namespace opdock::python {
namespace {

Tensors take_all(Exchange& exchange, const Tree::Leaves& leaves, std::string_view what) {
  Tensors tensors;
  tensors.reserve(leaves.size());
  for (const nb::object& leaf : leaves) tensors.push_back(exchange.take(leaf, {"grad", what}));
  return tensors;
}

nb::object build_of_tensors(const Tree& tree, std::span<const Tensor> tensors) {
  return tree.build([&](size_t index) { return wrap_result(tensors[index]); })[0];
}

/// Calls `function(variables, constants)`, both nested, and keeps the way back to `variables`.
class NestedPullback {
 public:
  NestedPullback(nb::handle function, nb::handle variables, nb::handle constants,
                 nb::handle parameters) {
    Tree constant_tree;
    Tree::Leaves variable_leaves, constant_leaves, parameter_leaves;
    variables_.add(variables, Tree::Numbers::leaves, variable_leaves);
    constant_tree.add(constants, Tree::Numbers::constants, constant_leaves);
    parameters_.add(parameters, Tree::Numbers::constants, parameter_leaves);

    Exchange exchange(Exchange::Purpose::compute);
    const Tensors inputs = take_all(exchange, variable_leaves, "an argument");
    const Tensors fixed = take_all(exchange, constant_leaves, "an argument");
    input_count_ = inputs.size();
    pullback_.emplace(
        [&](std::span<const Tensor> traced) {
          return flatten_result(function(build_of_tensors(variables_, traced),
                                         build_of_tensors(constant_tree, fixed)),
                                results_, "grad");
        },
        inputs, take_all(exchange, parameter_leaves, "a parameter"));
    exchange.finish();

    model_ = nb::borrow(exchange.model());
    for (const Tensor& output : pullback_->outputs()) {
      if (output.device() != Device{}) device_ = output.device();
    }
  }

  nb::object value() const {
    Exchange exchange(Exchange::Purpose::compute);
    follow_arguments(exchange);
    return results_.build(
        [&](size_t index) { return exchange.give(pullback_->outputs()[index]); })[0];
  }

  /// The gradients of the variables and of the parameters, each in their own nesting.
  nb::object gradients(nb::handle sens, bool keep) {
    Exchange exchange(Exchange::Purpose::compute);
    follow_arguments(exchange);
    Tensors seeds;
    if (!sens.is_none()) {
      seeds.resize(pullback_->outputs().size());
      const auto slot_of = [](size_t index) { return nb::slice(index, index + 1); };
      take_sens(exchange, sens, results_.build(slot_of)[0], seeds);
    }
    Tensors found = run_unlocked_if(true, [&] {
      const std::scoped_lock lock(running_);
      return (*pullback_)(seeds, keep);
    });
    const auto give = [&](const Tree& tree, size_t first) {
      return tree.build([&](size_t i) { return exchange.give(std::move(found[first + i])); })[0];
    };
    return nb::make_tuple(give(variables_, 0), give(parameters_, input_count_));
  }

 private:
  void follow_arguments(Exchange& exchange) const {
    if (model_.is_valid()) exchange.follow(model_, device_);
  }

  /// `slots` has the nesting of the result, with a slice of `seeds` in place of each tensor.
  void take_sens(Exchange& exchange, nb::handle sens, nb::handle slots, Tensors& seeds) const {
    const Label label = {"grad", "sens"};
    if (sens.is_none()) return;
    if (PySlice_Check(slots.ptr())) {
      const auto index = nb::cast<size_t>(slots.attr("start"));
      const Tensor& output = pullback_->outputs()[index];
      seeds[index] = is_sequence(sens)
                         ? literal_to_tensor(sens, output.dtype(), label).to(output.device())
                         : exchange.take(sens, label);
    } else if (PyDict_Check(slots.ptr())) {
      if (!PyDict_Check(sens.ptr()) || !sens.attr("keys")().equal(slots.attr("keys")())) {
        label.refuse_type(sens, "a dict with the keys of the result");
      }
      for (const nb::handle key : slots) {
        take_sens(exchange, nb::object(sens[key]), nb::object(slots[key]), seeds);
      }
    } else if (is_sequence(slots)) {
      const size_t count = nb::len(slots);
      if (!is_sequence(sens) || nb::len(sens) != count) {
        label.refuse_type(sens, fmt::format("a tuple or list of {}, as the result is", count));
      }
      for (size_t i = 0; i < count; ++i) {
        take_sens(exchange, nb::object(sens[i]), nb::object(slots[i]), seeds);
      }
    }
  }

  Tree variables_, parameters_, results_;
  size_t input_count_ = 0;
  std::optional<Pullback> pullback_;
  std::mutex running_;
  nb::object model_;  // an argument of the results' kind
  Device device_;
};

/// `forward(inputs)`, whose gradients are `backward(inputs, result, cotangents)`: a flat sequence
/// with a tensor or None for each tensor of `inputs`.
nb::object call_with_gradient(nb::handle forward, nb::handle backward, nb::handle inputs) {
  struct Nesting {
    Tree inputs, results;
  };
  // The tape may drop `backward` on any thread.
  const nb::capsule keeper(new Nesting,
                           [](void* nesting) noexcept { delete static_cast<Nesting*>(nesting); });
  auto* nesting = static_cast<Nesting*>(keeper.data());
  Tree::Leaves leaves;
  nesting->inputs.add(inputs, Tree::Numbers::constants, leaves);
  Exchange exchange(Exchange::Purpose::compute);

  const auto run_forward = [&](std::span<const Tensor> tensors) {
    return flatten_result(forward(build_of_tensors(nesting->inputs, tensors)), nesting->results,
                          "grad");
  };
  const auto run_backward = [nesting, input_count = leaves.size(), keeper = share_object(keeper),
                             rule = share_object(backward)](std::span<const Tensor> tensors) {
    const nb::gil_scoped_acquire locked;
    const std::span<const Tensor> outputs = tensors.subspan(input_count);
    const nb::object found = nb::handle(rule.get())(
        build_of_tensors(nesting->inputs, tensors), build_of_tensors(nesting->results, outputs),
        build_of_tensors(nesting->results, outputs.last(outputs.size() / 2)));
    Exchange taker(Exchange::Purpose::compute);
    Tensors gradients;
    for (const nb::handle item : found) {
      gradients.push_back(item.is_none() ? Tensor() : taker.take(item, {"bprop", "a gradient"}));
    }
    return gradients;
  };
  const Tensors outputs =
      with_gradient(run_forward, run_backward, take_all(exchange, leaves, "an argument"));
  return build_of_tensors(nesting->results, outputs);
}

}  // namespace

void add_gradients(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<NestedPullback>(module, "Pullback")
      .def(nb::init<nb::handle, nb::handle, nb::handle, nb::handle>())
      .def("value", &NestedPullback::value)
      .def("gradients", &NestedPullback::gradients, "sens"_a.none(), "keep"_a);
  module.def("call_with_gradient", call_with_gradient);
}

}  // namespace opdock::python
