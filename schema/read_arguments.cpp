#include <algorithm>
#include <unordered_set>

#include "schema/limits.hpp"
#include "schema/read.hpp"

namespace opdock {
namespace {

using json::Node;

std::string_view trimmed(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

class ArgumentReader {
 public:
  ArgumentReader(const Node& node, OpSchema& op) : node_(node), op_(op) {}

  void read() {
    const std::vector<Node> variables = limited("types", node_.members_or_none("types"));
    for (const Node& variable : variables) {
      check_name(variable, variable.key());
      declared_.push_back({std::string(variable.key()), read_dtypes(variable)});
    }
    for (const Node& input : limited("inputs", node_.items_or_none("inputs"))) {
      op_.inputs.push_back(read_argument(input));
    }
    for (const Node& output : limited("outputs", node_.items_or_none("outputs"))) {
      op_.outputs.push_back(read_argument(output));
    }
    for (const Node& attr : limited("attrs", node_.items_or_none("attrs"))) {
      op_.attrs.push_back(read_attr(attr));
    }
    for (const Node& variable : variables) check_bound(variable);

    const bool mutates = std::any_of(op_.inputs.begin(), op_.inputs.end(),
                                     [](const ArgSchema& input) { return input.is_mutable; });
    op_.pure = node_.flag_or("pure", !mutates);
    if (op_.pure && mutates) node_.at("pure").refuse("an op with a mutable input is not pure");
  }

 private:
  std::vector<Node> limited(std::string_view key, std::vector<Node> nodes) const {
    if (nodes.size() > limits::declarations) {
      node_.at(key).refuse("has {} entries, more than the limit of {}", nodes.size(),
                           limits::declarations);
    }
    return nodes;
  }

  std::string read_new_name(const Node& node) {
    check_name(node, node.text());
    if (!names_.insert(node.text()).second) {
      node.refuse("duplicate name '{}' among the op's inputs, outputs and attributes", node.text());
    }
    return node.text();
  }

  // Numbers the variables in order of first use.
  int use_variable(const Node& node, std::string_view name) {
    if (const int used = index_of(op_.types, name); used >= 0) return used;
    op_.types.push_back(declared_[find_named(node, "type variable", declared_, name)]);
    return int(op_.types.size()) - 1;
  }

  TypeRule read_type(const Node& node) {
    std::string_view name = trimmed(node.text());
    const bool accumulate = name.starts_with("acc(") && name.ends_with(')');
    if (accumulate) name = trimmed(name.substr(4, name.size() - 5));
    if (const auto dtype = find_dtype(name)) {
      return {.fixed = accumulate ? compute_dtype(*dtype) : *dtype};
    }
    if (index_of(declared_, name) < 0) {
      std::vector<std::string> known = names_of(declared_);
      for (const DTypeInfo& info : dtype_table) known.emplace_back(info.name);
      refuse_unknown(node, "dtype or type variable", name, known);
    }
    return {.variable = use_variable(node, name), .accumulate = accumulate};
  }

  bool may_be_floating(const TypeRule& type) const {
    if (type.variable < 0) return is_floating(type.fixed);
    const std::vector<DType>& dtypes = op_.types[type.variable].dtypes;
    return std::any_of(dtypes.begin(), dtypes.end(), is_floating);
  }

  ArgSchema read_argument(const Node& node) {
    ArgSchema argument;
    argument.name = read_new_name(node.at("name"));
    argument.doc = node.text_or_empty("doc");
    argument.type = read_type(node.at("type"));
    argument.variadic = node.flag_or("variadic", false);
    argument.optional = node.flag_or("optional", false);
    argument.is_mutable = node.flag_or("mutable", false);
    argument.hidden = node.flag_or("hidden", false);
    argument.differentiable =
        node.flag_or("differentiable", true) && !argument.hidden && may_be_floating(argument.type);
    if (const auto base = node.find("view_of")) {
      argument.view_of = find_named(*base, "input", op_.inputs, base->text());
    }
    return argument;
  }

  static std::optional<double> read_bound(const Node& node, std::string_view key, AttrType type) {
    const auto bound = node.find(key);
    if (!bound) return std::nullopt;
    if (type == AttrType::bool_ || type == AttrType::string || type == AttrType::dtype) {
      bound->refuse("a {} attribute has no {}", attr_type_names[size_t(type)], key);
    }
    return bound->number();
  }

  int read_binds(const Node& node, AttrType type) {
    if (type != AttrType::dtype) node.refuse("only a dtype attribute can set a type variable");
    const int variable = use_variable(node, node.text());
    for (const AttrSchema& other : op_.attrs) {
      if (other.binds == variable) node.refuse("{} already sets {}", other.name, node.text());
    }
    return variable;
  }

  AttrSchema read_attr(const Node& node) {
    AttrSchema attr;
    attr.name = read_new_name(node.at("name"));
    attr.doc = node.text_or_empty("doc");
    attr.type = AttrType(read_choice(node.at("type"), attr_type_names));
    attr.min = read_bound(node, "min", attr.type);
    attr.max = read_bound(node, "max", attr.type);
    if (attr.min && attr.max && *attr.min > *attr.max) {
      node.at("min").refuse("{} is above the max of {}", *attr.min, *attr.max);
    }
    if (const auto binds = node.find("binds")) attr.binds = read_binds(*binds, attr.type);
    attr.read_by_shapes = attr.binds >= 0 || !op_.infer.empty();
    if (const auto listed = node.find("choices")) {
      std::vector<AttrValue> choices;
      for (const Node& choice : listed->items()) {
        choices.push_back(read_attr_value(choice, op_, attr));
      }
      if (choices.empty()) listed->refuse("expected at least one choice");
      attr.choices = std::move(choices);
    }
    if (const auto value = node.find("default")) {
      attr.default_value = read_attr_value(*value, op_, attr);
    }
    return attr;
  }

  void check_bound(const Node& node) const {
    const int variable = index_of(op_.types, node.key());
    if (variable < 0) node.refuse("no input, output or attribute uses {}", node.key());
    const auto input_sets_it = [&](const ArgSchema& input) {
      return input.type.variable == variable && !input.type.accumulate;
    };
    const auto attr_sets_it = [&](const AttrSchema& attr) { return attr.binds == variable; };
    if (op_.types[variable].dtypes.size() > 1 &&
        std::none_of(op_.inputs.begin(), op_.inputs.end(), input_sets_it) &&
        std::none_of(op_.attrs.begin(), op_.attrs.end(), attr_sets_it)) {
      node.refuse(R"(nothing sets {0}: it needs an input of type {0}, or a dtype attribute with )"
                  R"("binds": "{0}")",
                  node.key());
    }
  }

  const Node& node_;
  OpSchema& op_;
  std::vector<TypeVariable> declared_;
  std::unordered_set<std::string> names_;
};

}  // namespace

void read_arguments(const Node& node, OpSchema& op) { ArgumentReader(node, op).read(); }

}  // namespace opdock
