// The steps from a JSON object to an OpSchema, in the order that they run, and what they share.
// Each throws a load error with a JSON path.
#pragma once

#include "schema/keys.hpp"
#include "schema/names.hpp"
#include "schema/text.hpp"

namespace opdock {

/// Type variables, attributes, inputs and outputs.
void read_arguments(const json::Node& node, OpSchema& op);

/// Everything that holds an expression: shapes, conditions, axes, formulas and gradients.
void read_rules(const json::Node& node, OpSchema& op);

/// Lowers forward and backward functions to KernelSchema.
void read_kernels(const json::Node& node, OpSchema& op);

/// `examples` and `check`.
void read_examples(const json::Node& node, OpSchema& op);

/// The rules that span several keys.
void validate_op(const json::Node& node, const OpSchema& op);

/// Refuses a formula that leads back to its own op, and a call that does not fit its callee.
/// An op whose formula calls an impure one becomes impure.
void validate_calls(PluginSchema& plugin);

void check_identifier(const json::Node& node, std::string_view name);

/// An identifier that an expression can use: no keyword and no dtype.
void check_name(const json::Node& node, std::string_view name);

/// `f` or `ns::f`. It is safe to write into generated C++.
const std::string& read_function_name(const json::Node& node);

std::vector<DType> read_dtypes(const json::Node& node);

/// Converted to the attribute's type, and within its limits.
AttrValue read_attr_value(const json::Node& node, const OpSchema& op, const AttrSchema& attr);

/// A number, or one of "inf", "-inf" and "nan", which JSON has no other way to write.
std::optional<double> as_real(const json::Value& value);

[[noreturn]] void refuse_unknown(const json::Node& node, std::string_view what,
                                 std::string_view name, std::span<const std::string> known);

/// The place of the item called `name`; `what` says what kind of item that is.
template <class Named>
int find_named(const json::Node& node, std::string_view what, const std::vector<Named>& items,
               std::string_view name) {
  const int index = index_of(items, name);
  if (index < 0) refuse_unknown(node, what, name, names_of(items));
  return index;
}

/// An input or an output.
OperandRef find_argument(const json::Node& node, const OpSchema& op);

/// The input that a member's key names, which must be able to have a gradient.
int find_differentiable_input(const json::Node& node, const OpSchema& op, std::string_view name);

}  // namespace opdock
