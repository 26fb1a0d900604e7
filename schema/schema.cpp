#include <fmt/core.h>

#include <algorithm>

#include "schema/keys.hpp"
#include "schema/names.hpp"

namespace opdock {
namespace {

bool has_floating(const OpSchema& op, std::span<const OperandRef> operands, OperandRef::Role role,
                  std::span<const DType> types) {
  return std::any_of(operands.begin(), operands.end(), [&](OperandRef operand) {
    return operand.role == role && is_floating(op.argument(operand).type.resolve(types));
  });
}

std::string declaration_of(const OpSchema& op, const ArgSchema& argument) {
  const TypeRule& rule = argument.type;
  std::string type(rule.variable < 0 ? name_of(rule.fixed) : op.types[rule.variable].name);
  if (rule.accumulate) type = fmt::format("acc({})", type);
  if (argument.variadic) type = fmt::format("list[{}]", type);
  return fmt::format("{}: {}{}{}", argument.name, argument.is_mutable ? "mutable " : "", type,
                     argument.optional ? " = None" : "");
}

void append(std::string& list, const std::string& item) {
  list += (list.empty() ? "" : ", ") + item;
}

}  // namespace

bool OpSchema::has_formula() const {
  return std::any_of(outputs.begin(), outputs.end(),
                     [](const ArgSchema& output) { return output.formula.has_value(); });
}

const ArgSchema& OpSchema::argument(OperandRef operand) const {
  using enum OperandRef::Role;
  return (operand.role == input || operand.role == gradient ? inputs : outputs)[operand.index];
}

std::string label_of(const ArgSchema& argument, size_t item) {
  return argument.variadic ? fmt::format("{}[{}]", argument.name, item) : argument.name;
}

std::vector<std::vector<DType>> type_combinations(const OpSchema& op, const KernelSchema& kernel) {
  std::vector<std::vector<DType>> combinations(1);
  for (const std::vector<DType>& choices : kernel.dtypes) {
    std::vector<std::vector<DType>> longer;
    for (const std::vector<DType>& start : combinations) {
      for (DType dtype : choices) longer.emplace_back(start).push_back(dtype);
    }
    combinations = std::move(longer);
  }
  if (kernel.is_backward()) {
    std::erase_if(combinations, [&](const std::vector<DType>& types) {
      return !has_floating(op, kernel.writes, OperandRef::Role::gradient, types) ||
             !has_floating(op, kernel.reads, OperandRef::Role::cotangent, types);
    });
  }
  return combinations;
}

std::string join_dtypes(std::span<const DType> dtypes) {
  std::string text;
  for (DType dtype : dtypes) {
    if (!text.empty()) text += ',';
    text += name_of(dtype);
  }
  return text;
}

std::string signature_of(const OpSchema& op) {
  std::string parameters, results;
  for (const ArgSchema& input : op.inputs) append(parameters, declaration_of(op, input));
  if (!op.attrs.empty()) append(parameters, "*");
  for (const AttrSchema& attr : op.attrs) {
    append(parameters, fmt::format("{}: {}", attr.name, attr_type_names[size_t(attr.type)]));
    if (attr.default_value) parameters += " = " + to_string(*attr.default_value);
  }
  size_t visible = 0;
  for (const ArgSchema& output : op.outputs) {
    if (output.hidden) continue;
    append(results, declaration_of(op, output));
    ++visible;
  }
  if (visible != 1) results = visible == 0 ? "None" : fmt::format("({})", results);
  return fmt::format("{}({}) -> {}", op.name, parameters, results);
}

}  // namespace opdock
