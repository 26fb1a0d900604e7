#include "schema/keys.hpp"

#include <algorithm>

#include "schema/names.hpp"
#include "schema/text.hpp"

namespace opdock {
namespace {

using enum json::Kinds;

constexpr json::Kinds any_value = boolean | number | string | list;

constexpr auto dtype_names = [] {
  std::array<std::string_view, dtype_table.size()> names;
  for (const DTypeInfo& info : dtype_table) names[size_t(info.dtype)] = info.name;
  return names;
}();

constexpr Key required(Key key) {
  key.required = true;
  return key;
}

constexpr Key holding(std::span<const Key> keys, Key key) {
  key.keys = keys.data();
  key.key_count = keys.size();
  return key;
}

constexpr Key one_of(std::span<const std::string_view> choices, Key key) {
  key.choices = choices;
  return key;
}

constexpr Key name_key = required({"name", string, "An identifier."});
constexpr Key doc_key = {"doc", string, "Text for people."};
constexpr Key type_key = required({"type", string, "A dtype, a type variable, or acc(T)."});
constexpr Key shape_key = {"shape", list | string,
                           "Symbols (D), runs of axes (*B), numbers and expressions. In an output, "
                           "? is a size that the kernel decides."};
constexpr Key like_key = {"like", string, "The argument whose shape this has; pairwise for lists."};
constexpr Key variadic_key = {"variadic", boolean, "A list of tensors."};
constexpr Key differentiable_key = {"differentiable", boolean, "False for no gradient."};

constexpr Key attr_keys[] = {
    name_key,
    doc_key,
    required(one_of(attr_type_names, {"type", string, "The attribute's type."})),
    {"default", any_value, "The value when a call gives none."},
    {"choices", list, "The values that are allowed."},
    {"min", number, "The least value, of each item for a list."},
    {"max", number, "The greatest value, of each item for a list."},
    {"binds", string, "The type variable that this dtype attribute sets."},
};

constexpr Key input_keys[] = {
    name_key,
    doc_key,
    type_key,
    shape_key,
    like_key,
    variadic_key,
    differentiable_key,
    {"optional", boolean, "A call may leave it out."},
    {"along", integer | string, "The axis that this 1-D input of an element-wise op lies along."},
    {"mutable", boolean, "The kernel writes it in place."},
};

constexpr Key output_keys[] = {
    name_key,
    doc_key,
    type_key,
    shape_key,
    like_key,
    variadic_key,
    differentiable_key,
    {"hidden", boolean, "For backward alone; it has no cotangent."},
    {"view_of", string, "The input whose memory it shares."},
};

constexpr Key reduce_keys[] = {
    required(one_of(reduce_op_names, {"op", string, "How elements combine."})),
    {"axes", integer | string | list, "The axes to reduce; none means all."},
    {"keep_axes", integer | string | list, "The axes not to reduce."},
    {"keep_dims", boolean | string, "Whether reduced axes stay, with size 1."},
};

constexpr Key state_keys[] = {
    required({"type", string, "A C++ type, built as Type(Context&, attributes...)."}),
    {"attrs", list, "The attributes that it is built from."},
};

constexpr Key device_keys[] = {
    {"forward", string, "A C++ function."},
    {"backward", string | object, "A C++ function, or one per input."},
    holding(state_keys, {"state", object, "What the kernels keep between calls."}),
    one_of(dtype_names, {"types", object, "Fewer dtypes for this device, per type variable."}),
};

constexpr Key kernel_keys[] = {
    holding(device_keys, {"cpu", object | string, "Kernels for the CPU."}),
    holding(device_keys, {"cuda", object | string, "Kernels for CUDA."}),
    holding(device_keys, {"ascend", object | string, "Kernels for Ascend."}),
};

constexpr Key example_keys[] = {
    doc_key,
    {"inputs", object | list, "Nested lists, by name or by position."},
    {"attrs", object, "Values by name."},
    required({"outputs", object | list, "The expected values, by name or by position."}),
    one_of(dtype_names, {"dtype", string, "The dtype of the inputs."}),
};

constexpr Key tensor_keys[] = {
    required({"values", any_value, "A number or nested lists."}),
    {"shape", list, "The shape, where the values are flat."},
    one_of(dtype_names, {"dtype", string, "The tensor's dtype."}),
};

constexpr Key check_setting_keys[] = {
    {"rtol", number, "The relative tolerance."},
    {"atol", number, "The absolute tolerance."},
    {"ranges", object, "[low, high] of the test values, per input."},
    {"gradient", boolean, "False where the gradient is not the derivative."},
};

constexpr Key op_keys[] = {
    name_key,
    doc_key,
    one_of(pattern_names, {"pattern", string, "The form of the op; general by default."}),
    one_of(dtype_names, {"types", object, "Type variables and their dtypes."}),
    {"promote", boolean, "Mixed input dtypes are converted to a common one."},
    {"broadcast", boolean, "False where the inputs must have one shape."},
    holding(attr_keys, {"attrs", list, "Arguments that are not tensors."}),
    holding(input_keys, {"inputs", list, "The tensors that the op reads."}),
    holding(output_keys, {"outputs", list, "The tensors that the op gives."}),
    holding(reduce_keys, {"reduce", object, "What a reduction does."}),
    {"require", list | string, "Conditions on sizes and attributes."},
    {"infer", string, "A C++ function that sets the outputs' shapes."},
    {"batch", string, "The * symbol along which results are independent."},
    {"pure", boolean, "False for an op with effects or hidden randomness."},
    {"saved", list, "The inputs and outputs that backward receives; all inputs by default."},
    holding(kernel_keys, {"kernels", object, "The functions for each device."}),
    {"gradient", object | string, "Per input, a formula over the arguments and d<output>."},
    {"formula", object | string, "Per output, its definition by other ops."},
    holding(example_keys, {"examples", list, "Inputs with their expected outputs."}),
    holding(check_setting_keys, {"check", object, "Settings for `opdock check`."}),
};

constexpr Key plugin_keys[] = {
    required({"plugin", string, "The plugin's name, an identifier."}),
    {"version", string, "The plugin's own version."},
    doc_key,
    required(holding(op_keys, {"ops", list, "The operators."})),
};

void check_object(const json::Node& node, std::span<const Key> keys) {
  for (const json::Node& member : node.members()) {
    const auto key = std::find_if(keys.begin(), keys.end(),
                                  [&](const Key& known) { return known.name == member.key(); });
    if (key == keys.end()) {
      const std::vector<std::string> names = names_of(keys);
      const std::string nearest = suggestion(member.key(), names);
      member.refuse("unknown key '{}'{}", excerpt(member.key()),
                    nearest.empty() ? "; expected " + alternatives(names) : nearest);
    }
    check_keys(member, *key);
  }
  for (const Key& key : keys) {
    if (key.required) node.at(key.name);
  }
}

}  // namespace

const Key& root_key() {
  static constexpr Key key = holding(plugin_keys, {"", object, "An opdock plugin."});
  return key;
}

const Key& example_tensor_key() {
  static constexpr Key key = holding(tensor_keys, {"", object, "A tensor."});
  return key;
}

void check_keys(const json::Node& node, const Key& key) {
  node.expect(key.kinds);
  if (key.nested().empty()) return;
  if (node.is(object)) check_object(node, key.nested());
  if (node.is(list)) {
    for (const json::Node& item : node.items()) check_object(item, key.nested());
  }
}

size_t read_choice(const json::Node& node, std::span<const std::string_view> choices) {
  const auto found = std::find(choices.begin(), choices.end(), node.text());
  if (found != choices.end()) return found - choices.begin();
  const std::vector<std::string> names(choices.begin(), choices.end());
  node.refuse("expected {}, got '{}'{}", alternatives(names), excerpt(node.text()),
              suggestion(node.text(), names));
}

DType read_dtype(const json::Node& node) { return DType(read_choice(node, dtype_names)); }

}  // namespace opdock
