#include "hosts/flat/split_axes.hpp"

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <numeric>

namespace opdock::hosts {
namespace {

bool passes_through(const Node& node) {
  return node.action == Action::stop_gradient || node.action == Action::copy ||
         node.action == Action::materialize;
}

size_t pack_length(const CheckedCall& call, std::string_view name) {
  const auto& symbols = call.shapes.symbols;
  const auto found = std::ranges::find(symbols, name, &Symbol<int64_t>::name);
  return found == symbols.end() ? 0 : found->sizes.size();
}

/// The axis at which the op's `batch` symbol starts in an argument that has it.
std::optional<size_t> batch_start(const CheckedCall& call, const ArgSchema& argument) {
  const OpSchema& schema = call.schema();
  for (const auto* arguments : {&schema.inputs, &schema.outputs}) {
    const auto model = std::ranges::find(*arguments, argument.like, &ArgSchema::name);
    if (model != arguments->end()) return batch_start(call, *model);
  }
  if (!argument.shape) return std::nullopt;
  size_t axis = 0;
  for (const DimRule& rule : *argument.shape) {
    const bool is_pack = rule.kind == DimRule::Kind::pack;
    if (is_pack && rule.symbol == schema.batch) return axis;
    axis += is_pack ? pack_length(call, rule.symbol) : 1;
  }
  return std::nullopt;
}

/// Calls `visit(position in the schema, tensor, value)` for each input tensor of a node.
template <class Visit>
void for_each_input(const Node& node, const CheckedCall& call, const Visit& visit) {
  auto value = node.inputs.begin();
  for (size_t input = 0; input < call.inputs.size(); ++input) {
    for (const Tensor& tensor : call.inputs[input]) visit(input, tensor, *value++);
  }
}

/// Joins the axes that must be cut alike into sets. The set of `whole` cannot be cut.
class AxisSets {
 public:
  explicit AxisSets(const Graph& graph) : graph_(graph) {
    for (const GraphValue& value : graph.values) {
      axes_.push_back(fresh(value.type.shape.size()));
      for (size_t axis = 0; axis < axes_.back().size(); ++axis) {
        if (value.type.shape[axis] <= 1) join(axes_.back()[axis], whole);
      }
    }
    for (const Capture& capture : graph.captures) follow(capture.value, {});
    for (const Node& node : graph.nodes) add(node);
  }

  SplitAxes finish() {
    boost::disjoint_sets_with_storage<> sets(count_);
    for (const auto& [a, b] : joined_) sets.union_set(a, b);
    const auto occurrences = [&](const Axes& axes, size_t axis) {
      return std::ranges::count_if(
          axes, [&](size_t other) { return sets.find_set(other) == sets.find_set(axis); });
    };
    const auto may_cut = [&](size_t axis) {
      const int expected = occurrences(reduced_, axis) > 0 ? 0 : 1;
      return sets.find_set(axis) != sets.find_set(whole) &&
             std::ranges::all_of(graph_.inputs,
                                 [&](int value) { return occurrences(axes_[value], axis) <= 1; }) &&
             std::ranges::all_of(graph_.outputs, [&](int value) {
               return occurrences(axes_[value], axis) == expected;
             });
    };
    std::map<size_t, int> known;
    const auto labels = [&](const Axes& axes) {
      std::vector<int> found;
      for (const size_t axis : axes) {
        const auto [place, is_new] = known.try_emplace(sets.find_set(axis), SplitAxes::whole);
        if (is_new && may_cut(axis)) place->second = int(known.size());
        found.push_back(place->second);
      }
      return found;
    };
    SplitAxes result{.reduced = labels(reduced_), .reduction = reduction_};
    std::erase(result.reduced, SplitAxes::whole);
    for (const int value : graph_.inputs) result.inputs.push_back(labels(axes_[value]));
    for (const int value : graph_.outputs) result.outputs.push_back(labels(axes_[value]));
    return result;
  }

 private:
  using Axes = std::vector<size_t>;
  static constexpr size_t whole = 0;

  Axes fresh(size_t rank) {
    Axes axes(rank);
    std::iota(axes.begin(), axes.end(), std::exchange(count_, count_ + rank));
    return axes;
  }

  void join(size_t a, size_t b) { joined_.emplace_back(a, b); }

  /// The value's axes from `start` on are those of `model`, but for any that it broadcasts along.
  /// Its other axes stay whole.
  void follow(int value, std::span<const size_t> model, size_t start = 0) {
    if (value == no_value) return;
    const Axes& axes = axes_[value];
    for (size_t axis = 0; axis < axes.size(); ++axis) {
      const bool follows = axis >= start && axis - start < model.size() &&
                           graph_.values[value].type.shape[axis] != 1;
      join(axes[axis], follows ? model[axis - start] : whole);
    }
  }

  void add(const Node& node) {
    if (passes_through(node)) return follow(node.outputs[0], axes_[node.inputs[0]]);
    if (node.action == Action::call && node.op->schema->pure) {
      Tensors stand_ins;
      const CheckedCall call = check_node(graph_, node, stand_ins);
      if (call.schema().pattern != Pattern::general) return add_pattern(node, call);
      if (!call.schema().batch.empty()) return add_batch(node, call);
    }
    for (const int value : node.inputs) follow(value, {});
    for (const int value : node.outputs) follow(value, {});
  }

  void add_pattern(const Node& node, const CheckedCall& call) {
    const Axes domain = fresh(call.shapes.domain.size());
    for_each_input(node, call, [&](size_t input, const Tensor& tensor, int value) {
      follow(value, std::span(domain).last(call.aligned_shape(input, tensor).size()));
    });
    // Pieces can be combined only at the very end.
    const bool is_final =
        &node == &graph_.nodes.back() && graph_.outputs == node.outputs && node.outputs.size() == 1;
    const bool keeps_dims = axes_[node.outputs[0]].size() == domain.size();
    Axes kept;
    for (size_t axis = 0; axis < domain.size(); ++axis) {
      const bool is_reduced = !call.shapes.reduced.empty() && call.shapes.reduced[axis];
      if (!is_reduced || keeps_dims) kept.push_back(domain[axis]);
      if (is_reduced && is_final) reduced_.push_back(domain[axis]);
      if (is_reduced && !is_final) join(domain[axis], whole);
    }
    if (is_final) reduction_ = call.schema().reduce.op;
    for (const int value : node.outputs) follow(value, kept);
  }

  void add_batch(const Node& node, const CheckedCall& call) {
    const OpSchema& schema = call.schema();
    const Axes batch = fresh(pack_length(call, schema.batch));
    for_each_input(node, call, [&](size_t input, const Tensor&, int value) {
      const std::optional<size_t> start = batch_start(call, schema.inputs[input]);
      follow(value, start ? batch : Axes(), start.value_or(0));
    });
    auto value = node.outputs.begin();
    for (size_t output = 0; output < schema.outputs.size(); ++output) {
      const std::optional<size_t> start = batch_start(call, schema.outputs[output]);
      for (size_t item = 0; item < call.shapes.outputs[output].size(); ++item) {
        follow(*value++, start ? batch : Axes(), start.value_or(0));
      }
      if (start) continue;
      for (const size_t axis : batch) join(axis, whole);
    }
  }

  const Graph& graph_;
  size_t count_ = whole + 1;
  std::vector<Axes> axes_;  // per value
  std::vector<std::pair<size_t, size_t>> joined_;
  Axes reduced_;
  ReduceOp reduction_ = ReduceOp::sum;
};

/// The inputs' types, with a leading axis and then rank `rank` + 1 where `mapped`.
std::vector<TensorType> leading_types(const Graph& graph, int64_t size,
                                      const std::vector<bool>& mapped, size_t rank) {
  std::vector<TensorType> types = types_of(graph, graph.inputs);
  for (size_t input = 0; input < types.size(); ++input) {
    if (!mapped[input]) continue;
    Shape& shape = types[input].shape;
    shape.insert(shape.begin(), rank - std::min(rank, shape.size()), 1);
    shape.insert(shape.begin(), size);
  }
  return types;
}

/// Where each `along` input lies, counted from the last axis.
std::vector<size_t> along_axes(const Graph& graph) {
  std::vector<size_t> axes;
  Tensors stand_ins;
  for (const Node& node : graph.nodes) {
    if (node.action != Action::call) continue;
    const CheckedCall call = check_node(graph, node, stand_ins);
    for (const int axis : call.shapes.along) {
      if (axis >= 0) axes.push_back(call.shapes.domain.size() - axis);
    }
  }
  return axes;
}

/// Points a reduction at the same axes, one further on. False unless an attribute lists them.
bool shift_reduced_axes(const Graph& graph, Node& node) {
  const OpSchema& schema = *node.op->schema;
  if (!schema.reduce.axes || schema.reduce.axes->root.kind != Expr::Kind::name) return false;
  Tensors stand_ins;
  const CheckedCall call = check_node(graph, node, stand_ins);
  std::vector<int64_t> axes;
  for (size_t axis = 0; axis < call.shapes.reduced.size(); ++axis) {
    if (call.shapes.reduced[axis]) axes.push_back(int64_t(axis - call.shapes.reduced.size()));
  }
  if (axes.empty()) return false;
  std::vector<NamedAttr> attrs;
  for (const AttrSchema& attr : schema.attrs) {
    attrs.emplace_back(attr.name, call.attrs.bound()->values[attrs.size()]);
    if (attr.name != schema.reduce.axes->root.name) continue;
    attrs.back().value = attr.type == AttrType::ints ? AttrValue(axes) : AttrValue(axes[0]);
  }
  node.attrs = Attrs(*node.op, attrs);
  return true;
}

std::optional<Graph> lead_patterns(Graph graph, int64_t size, std::vector<bool> mapped) {
  size_t rank = 0;
  for (const GraphValue& value : graph.values) rank = std::max(rank, value.type.shape.size());
  const std::vector<size_t> along = along_axes(graph);
  for (Node& node : graph.nodes) {
    if (passes_through(node)) continue;
    if (node.action != Action::call) return std::nullopt;
    const OpSchema& schema = *node.op->schema;
    const bool is_final_reduction =
        schema.pattern == Pattern::reduction && &node == &graph.nodes.back();
    if (!schema.pure || (schema.pattern != Pattern::elementwise &&
                         !(is_final_reduction && shift_reduced_axes(graph, node)))) {
      return std::nullopt;
    }
    if (!schema.broadcast) mapped.assign(mapped.size(), true);
  }
  Graph leading = retyped(graph, leading_types(graph, size, mapped, rank));
  if (along_axes(leading) != along) return std::nullopt;
  return leading;
}

std::optional<Graph> lead_batch(const Graph& graph, const Node& node, int64_t size,
                                std::vector<bool> mapped) {
  Tensors stand_ins;
  const CheckedCall call = check_node(graph, node, stand_ins);
  bool fits = std::ranges::all_of(call.schema().outputs, [&](const ArgSchema& output) {
    return batch_start(call, output) == size_t{0};
  });
  for_each_input(node, call, [&](size_t input, const Tensor&, int value) {
    const std::optional<size_t> start = batch_start(call, call.schema().inputs[input]);
    const size_t position = std::ranges::find(graph.inputs, value) - graph.inputs.begin();
    const bool is_input = position < mapped.size();
    fits &= start ? start == size_t{0} && is_input : !is_input || !mapped[position];
    if (start && is_input) mapped[position] = true;
  });
  if (!fits) return std::nullopt;
  return retyped(graph, leading_types(graph, size, mapped, 0));
}

}  // namespace

SplitAxes split_axes(const Graph& graph) { return AxisSets(graph).finish(); }

std::optional<Graph> with_leading_axis(const Graph& graph, int64_t size,
                                       const std::vector<bool>& mapped) {
  const bool has_one_call = graph.nodes.size() == 1 && graph.nodes[0].action == Action::call;
  const Node* call = has_one_call ? graph.nodes.data() : nullptr;
  std::optional<Graph> leading;
  try {
    leading = call && call->op->schema->pure && !call->op->schema->batch.empty()
                  ? lead_batch(graph, *call, size, mapped)
                  : lead_patterns(graph, size, mapped);
  } catch (const Error&) {
    return std::nullopt;  // a schema refuses the new rank
  }
  for (size_t output = 0; leading && output < graph.outputs.size(); ++output) {
    const Shape& before = graph.values[graph.outputs[output]].type.shape;
    const Shape& after = leading->values[leading->outputs[output]].type.shape;
    if (after.size() <= before.size() || after[0] != size) return std::nullopt;
  }
  return leading;
}

}  // namespace opdock::hosts
