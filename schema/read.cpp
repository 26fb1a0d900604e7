#include "schema/read.hpp"

#include <algorithm>
#include <limits>
#include <unordered_set>

#include "schema/limits.hpp"
#include "schema/syntax.hpp"

namespace opdock {
namespace {

using json::Node;

bool is_qualified_name(std::string_view name) {
  if (name.starts_with("::")) name.remove_prefix(2);
  for (size_t end = name.find("::"); end != name.npos; end = name.find("::")) {
    if (!is_identifier(name.substr(0, end))) return false;
    name.remove_prefix(end + 2);
  }
  return is_identifier(name);
}

AttrValue read_plain_value(const Node& node, AttrType type) {
  const bool wants_reals = type == AttrType::float_ || type == AttrType::floats;
  if (const auto real = as_real(node.value()); real && (wants_reals || node.is(json::real))) {
    return *real;
  }
  if (node.is(json::boolean)) return node.flag();
  if (node.is(json::string)) return node.text();
  if (node.is(json::integer)) return std::get<int64_t>(node.value().held);
  node.expect(json::boolean | json::number | json::string | json::list);
  std::vector<int64_t> integers;
  std::vector<double> reals;
  for (const Node& item : node.items()) {
    const auto real = as_real(item.value());
    reals.push_back(real ? *real : item.number());
    if (item.is(json::integer)) integers.push_back(std::get<int64_t>(item.value().held));
  }
  if (integers.size() == reals.size()) return integers;
  return reals;
}

OpSchema read_op(const Node& node) {
  OpSchema op;
  op.name = node.at("name").text();
  check_name(node.at("name"), op.name);
  op.doc = node.text_or_empty("doc");
  if (const auto pattern = node.find("pattern")) {
    op.pattern = Pattern(read_choice(*pattern, pattern_names));
  }
  op.broadcast = node.flag_or("broadcast", true);
  op.promote = node.flag_or("promote", false);
  if (const auto infer = node.find("infer")) op.infer = read_function_name(*infer);
  read_arguments(node, op);
  read_rules(node, op);
  read_kernels(node, op);
  read_examples(node, op);
  validate_op(node, op);
  return op;
}

PluginSchema read_plugin(const Node& root) {
  check_keys(root, root_key());
  PluginSchema plugin{.name = root.at("plugin").text(),
                      .version = root.text_or_empty("version"),
                      .doc = root.text_or_empty("doc")};
  check_identifier(root.at("plugin"), plugin.name);
  const std::vector<Node> ops = root.at("ops").items();
  if (ops.empty() || ops.size() > limits::ops) {
    root.at("ops").refuse("has {} ops, expected 1 to {}", ops.size(), limits::ops);
  }
  plugin.ops.reserve(ops.size());
  std::unordered_set<std::string> names;
  for (const Node& node : ops) {
    const OpSchema& op = plugin.ops.emplace_back(read_op(node));
    if (!names.insert(op.name).second) node.at("name").refuse("duplicate op '{}'", op.name);
  }
  validate_calls(plugin);
  return plugin;
}

}  // namespace

void check_identifier(const Node& node, std::string_view name) {
  if (!is_identifier(name) || name.size() > limits::name_length) {
    node.refuse("{} is not an identifier: up to {} ASCII letters, digits and '_', no digit first",
                json::quote(excerpt(name)), limits::name_length);
  }
}

void check_name(const Node& node, std::string_view name) {
  check_identifier(node, name);
  if (is_keyword(name) || find_dtype(name)) {
    node.refuse("'{}' has a meaning of its own in expressions; choose another name", name);
  }
}

const std::string& read_function_name(const Node& node) {
  if (!is_qualified_name(node.text())) {
    node.refuse("{} is not the name of a C++ function, such as f or my::f",
                json::quote(excerpt(node.text())));
  }
  return node.text();
}

std::vector<DType> read_dtypes(const Node& node) {
  std::vector<DType> dtypes;
  for (const Node& item : node.items()) {
    const DType dtype = read_dtype(item);
    if (std::count(dtypes.begin(), dtypes.end(), dtype) > 0) {
      item.refuse("duplicate dtype {}", name_of(dtype));
    }
    dtypes.push_back(dtype);
  }
  if (dtypes.empty()) node.refuse("expected at least one dtype");
  return dtypes;
}

std::optional<double> as_real(const json::Value& value) {
  using Real = std::numeric_limits<double>;
  if (const auto* real = std::get_if<double>(&value.held)) return *real;
  if (const auto* integer = std::get_if<int64_t>(&value.held)) return double(*integer);
  if (const auto* word = std::get_if<std::string>(&value.held)) {
    if (*word == "inf") return Real::infinity();
    if (*word == "-inf") return -Real::infinity();
    if (*word == "nan") return Real::quiet_NaN();
  }
  return std::nullopt;
}

AttrValue read_attr_value(const Node& node, const OpSchema& op, const AttrSchema& attr) {
  AttrValue value = read_plain_value(node, attr.type);
  try {
    return check_attr(op, attr, std::move(value));
  } catch (const Error& error) {
    node.refuse("{}", error.what());
  }
}

void refuse_unknown(const Node& node, std::string_view what, std::string_view name,
                    std::span<const std::string> known) {
  std::string hint = suggestion(name, known);
  if (hint.empty() && !known.empty()) hint = "; expected " + excerpt(alternatives(known));
  node.refuse("unknown {} '{}'{}", what, excerpt(name), hint);
}

OperandRef find_argument(const Node& node, const OpSchema& op) {
  const std::string& name = node.text();
  if (const int input = index_of(op.inputs, name); input >= 0) {
    return {OperandRef::Role::input, input};
  }
  if (const int output = index_of(op.outputs, name); output >= 0) {
    return {OperandRef::Role::output, output};
  }
  std::vector<std::string> known = names_of(op.inputs);
  for (const ArgSchema& output : op.outputs) known.push_back(output.name);
  refuse_unknown(node, "input or output", name, known);
}

int find_differentiable_input(const Node& node, const OpSchema& op, std::string_view name) {
  const int input = find_named(node, "input", op.inputs, name);
  if (!op.inputs[input].differentiable) {
    node.refuse("{} is not differentiable: it says so, or has no floating dtype", name);
  }
  return input;
}

PluginSchema parse_schema(std::string_view json, std::string_view origin) {
  try {
    json::Document document = json::parse(json);
    PluginSchema plugin = read_plugin(Node(document.root));
    plugin.json = std::move(document.compact_text);
    return plugin;
  } catch (const Error& error) {
    fail(ErrorKind::load, "{}: {}", origin, error.what());
  }
}

}  // namespace opdock
