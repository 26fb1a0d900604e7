#include <algorithm>

#include "schema/limits.hpp"
#include "schema/read.hpp"

namespace opdock {
namespace {

using json::Node;
using Items = std::vector<json::Value>;

// Works on bare values, since a path for each element would cost more than the element.
void flatten(const Node& whole, const json::Value& value, size_t axis, ExampleTensor& tensor) {
  const auto* items = std::get_if<Items>(&value.held);
  if (items ? axis >= tensor.shape.size() || int64_t(items->size()) != tensor.shape[axis]
            : axis != tensor.shape.size()) {
    whole.refuse("the nested lists differ in length or depth");
  }
  if (items) {
    for (const json::Value& item : *items) flatten(whole, item, axis + 1, tensor);
  } else if (const auto* flag = std::get_if<bool>(&value.held)) {
    tensor.values.push_back(*flag);
    tensor.integers.push_back(*flag);
  } else if (const auto real = as_real(value)) {
    tensor.values.push_back(*real);
    if (const auto* integer = std::get_if<int64_t>(&value.held))
      tensor.integers.push_back(*integer);
  } else {
    whole.refuse(R"(a tensor holds only numbers, true, false, "inf", "-inf" and "nan")");
  }
}

ExampleTensor read_nested_lists(const Node& node) {
  ExampleTensor tensor;
  for (const auto* items = std::get_if<Items>(&node.value().held); items;) {
    tensor.shape.push_back(int64_t(items->size()));
    items = items->empty() ? nullptr : std::get_if<Items>(&items->front().held);
  }
  flatten(node, node.value(), 0, tensor);
  if (tensor.integers.size() != tensor.values.size()) tensor.integers.clear();
  return tensor;
}

Shape read_shape(const Node& node, size_t element_count) {
  Shape shape;
  double count = 1;
  for (const Node& size : node.items()) {
    size.expect(json::integer);
    if (size.number() < 0) size.refuse("a size cannot be negative");
    shape.push_back(std::get<int64_t>(size.value().held));
    count *= size.number();
  }
  if (count != double(element_count)) {
    node.refuse("{} does not fit {} values", excerpt(format_shape(shape)), element_count);
  }
  return shape;
}

ExampleTensor read_tensor(const Node& node) {
  ExampleTensor tensor;
  if (node.is(json::object)) {
    check_keys(node, example_tensor_key());
    tensor = read_nested_lists(node.at("values"));
    if (const auto shape = node.find("shape"))
      tensor.shape = read_shape(*shape, tensor.values.size());
    if (const auto dtype = node.find("dtype")) tensor.dtype = read_dtype(*dtype);
  } else {
    tensor = read_nested_lists(node);
  }
  if (tensor.shape.size() > limits::rank) {
    node.refuse("has rank {}, more than the limit of {}", tensor.shape.size(), limits::rank);
  }
  return tensor;
}

std::vector<std::vector<ExampleTensor>> read_tensors(const std::optional<Node>& node,
                                                     std::string_view what,
                                                     const std::vector<ArgSchema>& arguments) {
  std::vector<std::vector<ExampleTensor>> tensors(arguments.size());
  const auto read_argument = [&](const Node& value, size_t index) {
    if (value.is(json::null)) return;
    for (const Node& item : arguments[index].variadic ? value.items() : std::vector{value}) {
      tensors[index].push_back(read_tensor(item));
    }
  };
  if (!node) return tensors;
  if (node->is(json::object)) {
    for (const Node& member : node->members()) {
      read_argument(member, find_named(member, what, arguments, member.key()));
    }
    return tensors;
  }
  size_t index = 0;
  for (const Node& item : node->items()) {
    while (index < arguments.size() && arguments[index].hidden) ++index;
    if (index == arguments.size()) {
      item.refuse("the op has no more {0}s; give one entry per {0}, as in [[1, 2, 3]]", what);
    }
    read_argument(item, index++);
  }
  return tensors;
}

// The dtype goes to the inputs of the first type variable that allows it.
void apply_dtype(const Node& node, const OpSchema& op, Example& example) {
  const DType dtype = read_dtype(node);
  const auto variable = std::find_if(op.types.begin(), op.types.end(), [&](const auto& known) {
    return std::count(known.dtypes.begin(), known.dtypes.end(), dtype) > 0;
  });
  bool is_used = variable != op.types.end();
  for (size_t i = 0; i < op.inputs.size(); ++i) {
    const TypeRule& type = op.inputs[i].type;
    if (type.variable < 0 ? type.fixed != dtype : op.types.begin() + type.variable != variable)
      continue;
    is_used = true;
    for (ExampleTensor& tensor : example.inputs[i]) {
      if (!tensor.dtype) tensor.dtype = type.accumulate ? compute_dtype(dtype) : dtype;
    }
  }
  if (!is_used) node.refuse("the op does not take {}", name_of(dtype));
}

Example read_example(const Node& node, const OpSchema& op) {
  Example example{node.path(), read_tensors(node.find("inputs"), "input", op.inputs),
                  read_tensors(node.find("outputs"), "output", op.outputs)};
  for (size_t i = 0; i < op.inputs.size(); ++i) {
    if (example.inputs[i].empty() && !op.inputs[i].optional) {
      node.refuse("the input {} is missing", op.inputs[i].name);
    }
  }
  for (const Node& member : node.members_or_none("attrs")) {
    const AttrSchema& attr = op.attrs[find_named(member, "attribute", op.attrs, member.key())];
    example.attrs[attr.name] = read_attr_value(member, op, attr);
  }
  for (const AttrSchema& attr : op.attrs) {
    if (!attr.default_value && !example.attrs.contains(attr.name)) {
      node.refuse("the attribute {} is missing, and has no default", attr.name);
    }
  }
  if (const auto dtype = node.find("dtype")) apply_dtype(*dtype, op, example);
  return example;
}

std::optional<double> read_tolerance(const Node& check, std::string_view key) {
  const auto node = check.find(key);
  if (!node) return std::nullopt;
  if (node->number() < 0) node->refuse("a tolerance cannot be negative");
  return node->number();
}

CheckSchema read_check(const Node& node, const OpSchema& op) {
  CheckSchema check{.rtol = read_tolerance(node, "rtol"),
                    .atol = read_tolerance(node, "atol"),
                    .gradient = node.flag_or("gradient", true)};
  for (const Node& range : node.members_or_none("ranges")) {
    const ArgSchema& input = op.inputs[find_named(range, "input", op.inputs, range.key())];
    const std::vector<Node> ends = range.items();
    if (ends.size() != 2 || ends[0].number() > ends[1].number()) {
      range.refuse("expected [low, high], with low at most high");
    }
    check.ranges[input.name] = {ends[0].number(), ends[1].number()};
  }
  return check;
}

}  // namespace

void read_examples(const Node& node, OpSchema& op) {
  for (const Node& example : node.items_or_none("examples")) {
    op.examples.push_back(read_example(example, op));
  }
  if (const auto check = node.find("check")) op.check = read_check(*check, op);
}

}  // namespace opdock
