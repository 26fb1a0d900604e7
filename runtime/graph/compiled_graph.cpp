#include "runtime/graph/compiled_graph.hpp"

#include <algorithm>

#include "runtime/autograd/tape.hpp"
#include "runtime/fork_safe_mutex.hpp"
#include "runtime/graph/lowering.hpp"
#include "runtime/graph/split_graph.hpp"
#include "runtime/layout.hpp"
#include "schema/fail.hpp"
#include "schema/text.hpp"

namespace opdock {
namespace {

constexpr size_t max_programs = 16;

/// Guards the look-ups of every compiled graph. Nothing is compiled, run or destroyed under it.
ForkSafeMutex& lookup_mutex = *new ForkSafeMutex;

template <class Key, class Value, class Make>
Value find_or_make(std::map<Key, Value>& known, const Key& key, Make make) {
  {
    const std::lock_guard lock(lookup_mutex);
    if (const auto found = known.find(key); found != known.end()) return found->second;
  }
  const Value made = make();
  const std::lock_guard lock(lookup_mutex);
  return known.try_emplace(key, made).first->second;
}

void check_arguments(const Graph& graph, std::span<const Tensor> inputs, size_t output_count) {
  if (inputs.size() != graph.inputs.size() || output_count != graph.outputs.size()) {
    fail(ErrorKind::type, "jit: got {} inputs and {} outputs, expected {} and {}", inputs.size(),
         output_count, graph.inputs.size(), graph.outputs.size());
  }
  for (size_t index = 0; index < inputs.size(); ++index) {
    const GraphValue& value = graph.values[graph.inputs[index]];
    if (value.describes(inputs[index])) continue;
    fail(ErrorKind::type, "jit: input {} is not the {} {} on {} that the function was traced for",
         index, name_of(value.type.dtype), value.weak ? "scalar" : format_shape(value.type.shape),
         to_string(value.type.device));
  }
}

bool may_be_watched(const Capture& capture) {
  return !is_placeholder(capture.tensor) &&
         (!capture.tensor.is_scalar() || capture.tensor.is_traced());
}

/// The graph with its captures as further inputs, since a grad may watch them too.
Graph with_captures_as_inputs(Graph graph) {
  for (const Capture& capture : graph.captures) {
    if (may_be_watched(capture)) graph.inputs.push_back(capture.value);
  }
  std::erase_if(graph.captures, may_be_watched);
  return graph;
}

}  // namespace

class CompiledGraph::Gradient : public std::enable_shared_from_this<Gradient> {
 public:
  Gradient(Graph whole, std::vector<bool> wanted, bool fuse)
      : whole_(std::move(whole)), wanted_(std::move(wanted)) {
    std::vector<bool> seeded;
    for (const int value : whole_.outputs) {
      seeded.push_back(value != no_value && is_floating(whole_.values[value].type.dtype) &&
                       !whole_.values[value].weak);
    }
    SplitGraph split = split_for_gradient(whole_, wanted_, seeded);
    forward_ = std::make_unique<CompiledGraph>(std::move(split.forward), fuse);
    backward_[seeded] = std::make_shared<CompiledGraph>(std::move(split.backward), fuse);
  }

  Tape::Recording forward(std::span<const Tensor> inputs) {
    Tape::Recording recording{(*forward_)(inputs)};
    recording.saved.assign(recording.outputs.begin() + int64_t(whole_.outputs.size()),
                           recording.outputs.end());
    recording.outputs.resize(whole_.outputs.size());
    recording.backward = [self = shared_from_this()](auto saved, auto cotangents) {
      return self->backward(saved, cotangents);
    };
    return recording;
  }

 private:
  Tensors backward(std::span<const Tensor> saved, std::span<const Tensor> cotangents) {
    std::vector<bool> seeded;
    Tensors arguments(saved.begin(), saved.end());
    for (const Tensor& cotangent : cotangents) {
      seeded.push_back(bool(cotangent));
      if (cotangent) arguments.push_back(cotangent);
    }
    const auto compiled = find_or_make(backward_, seeded, [&] {
      return std::make_shared<CompiledGraph>(
          split_for_gradient(whole_, wanted_, seeded, &forward_->graph()).backward,
          forward_->fuses());
    });
    return (*compiled)(arguments);
  }

  const Graph whole_;
  const std::vector<bool> wanted_;
  std::unique_ptr<CompiledGraph> forward_;
  std::map<std::vector<bool>, std::shared_ptr<CompiledGraph>> backward_;  // by the outputs seeded
};

PrimitiveGraph CompiledGraph::lower(std::span<const Tensor> inputs,
                                    std::span<const Tensor> outputs) const {
  check_arguments(graph_, inputs, outputs.size());
  return opdock::lower(
      "jit", [&](auto tracers) { return replay(graph_, tracers); }, inputs, outputs);
}

std::shared_ptr<const Program> CompiledGraph::program_for(std::span<const Tensor> inputs,
                                                          std::span<const Tensor> outputs) const {
  {
    const std::lock_guard lock(lookup_mutex);
    for (const auto& [signature, program] : programs_) {
      SignatureMatcher matcher{signature.data()};
      if (feed_layouts(matcher, inputs) && feed_layouts(matcher, outputs)) return program;
    }
  }
  SignatureWriter writer;
  feed_layouts(writer, inputs);
  feed_layouts(writer, outputs);
  auto program = std::make_shared<const Program>(lower(inputs, outputs), "jit", fuse_);
  std::shared_ptr<const Program> evicted;
  const std::lock_guard lock(lookup_mutex);
  if (programs_.size() == max_programs) {
    evicted = std::move(programs_.back().second);
    programs_.pop_back();
  }
  programs_.emplace(programs_.begin(), std::move(writer.words), program);
  return program;
}

void CompiledGraph::run_eagerly(std::span<const Tensor> inputs, std::span<Tensor> outputs) const {
  if (any_traced(inputs)) {
    Tensors values;
    for (const Tensor& input : inputs) values.push_back(input ? concrete_value(input) : input);
    return run_eagerly(values, outputs);
  }
  if (any_traced(outputs) || !program_for(inputs, outputs)->run({inputs}, outputs, nullptr)) {
    compute_then_write("jit", outputs,
                       [&](std::span<Tensor> results) { run_eagerly(inputs, results); });
  }
}

std::shared_ptr<CompiledGraph::Gradient> CompiledGraph::gradient_for(
    const std::vector<bool>& wanted) const {
  return find_or_make(gradients_, wanted, [&]() -> std::shared_ptr<Gradient> {
    const auto is_undecided = [](const GraphValue& value) { return is_dynamic(value.type.shape); };
    if (std::ranges::any_of(graph_.nodes, &Node::mutates) ||
        std::ranges::any_of(graph_.values, is_undecided)) {
      return nullptr;
    }
    try {
      return std::make_shared<Gradient>(with_captures_as_inputs(graph_), wanted, fuse_);
    } catch (const Error&) {
      // Op by op, the error comes only if a gradient really reaches the op that has none.
      return nullptr;
    }
  });
}

Tensors CompiledGraph::run_traced(std::span<const Tensor> inputs) const {
  Tape* tape = active_tape();
  if (!tape || tape->is_abstract()) return replay(graph_, inputs);

  Tensors arguments(inputs.begin(), inputs.end());
  for (const Capture& capture : graph_.captures) {
    if (may_be_watched(capture)) arguments.push_back(capture.tensor);
  }
  std::vector<bool> wanted;
  for (const Tensor& argument : arguments) wanted.push_back(tape->tracks(argument));
  const std::shared_ptr<Gradient> gradient = gradient_for(wanted);
  if (!gradient) return replay(graph_, inputs);
  return tape->apply(arguments, [&](auto unwrapped) { return gradient->forward(unwrapped); });
}

void CompiledGraph::run(std::span<const Tensor> inputs, std::span<Tensor> outputs) const {
  if (!thread_state.trace) return run_eagerly(inputs, outputs);
  check_arguments(graph_, inputs, outputs.size());
  compute_then_write("jit", outputs, [&](std::span<Tensor> results) {
    Tensors values = run_traced(inputs);
    std::move(values.begin(), values.end(), results.begin());
  });
}

Tensors CompiledGraph::operator()(std::span<const Tensor> inputs) const {
  Tensors outputs(graph_.outputs.size());
  run(inputs, outputs);
  return outputs;
}

}  // namespace opdock
