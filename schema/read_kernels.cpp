#include <algorithm>

#include "schema/limits.hpp"
#include "schema/read.hpp"
#include "schema/syntax.hpp"

namespace opdock {
namespace {

using json::Node;
using Role = OperandRef::Role;

std::vector<OperandRef> operands(const OpSchema& op, Role role) {
  const bool of_inputs = role == Role::input || role == Role::gradient;
  const bool is_derivative = role == Role::cotangent || role == Role::gradient;
  const std::vector<ArgSchema>& arguments = of_inputs ? op.inputs : op.outputs;
  std::vector<OperandRef> found;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!is_derivative || arguments[i].differentiable) found.push_back({role, int(i)});
  }
  return found;
}

std::vector<OperandRef> read_saved(const Node& node, const OpSchema& op) {
  const auto names = node.find("saved");
  if (!names) return operands(op, Role::input);
  std::vector<OperandRef> saved;
  for (const Node& name : names->items()) {
    const OperandRef operand = find_argument(name, op);
    if (std::count(saved.begin(), saved.end(), operand) > 0) {
      name.refuse("duplicate name '{}'", name.text());
    }
    saved.push_back(operand);
  }
  return saved;
}

// Names, numbers and balanced <>, so that the text stays one type in generated C++.
bool is_type_name(std::string_view text) {
  int depth = 0;
  for (char letter : text) {
    depth += (letter == '<') - (letter == '>');
    const bool is_allowed = is_word_letter(letter) || letter == ':' || letter == '<' ||
                            letter == '>' || (depth > 0 && (letter == ',' || letter == ' '));
    if (!is_allowed || depth < 0) return false;
  }
  return depth == 0 && !text.empty() && !is_digit(text[0]) && text[0] != '<' &&
         text.find("<:") == text.find("<::") && text.find(":>") == text.npos;
}

StateSchema read_state(const Node& node, const OpSchema& op) {
  StateSchema state{node.at("type").text()};
  if (!is_type_name(state.type)) {
    node.at("type").refuse("{} is not a C++ type, such as Plan, my::Plan or Plan<T>",
                           json::quote(excerpt(state.type)));
  }
  for (const Node& name : node.items_or_none("attrs")) {
    const int attr = find_named(name, "attribute", op.attrs, name.text());
    if (std::count(state.attrs.begin(), state.attrs.end(), attr) > 0) {
      name.refuse("duplicate name '{}'", name.text());
    }
    state.attrs.push_back(attr);
  }
  return state;
}

void narrow_dtypes(const Node& node, const OpSchema& op, KernelSchema& kernel) {
  std::vector<DType>& dtypes =
      kernel.dtypes[find_named(node, "type variable", op.types, node.key())];
  std::vector<DType> narrowed = read_dtypes(node);
  for (DType dtype : narrowed) {
    if (std::count(dtypes.begin(), dtypes.end(), dtype) == 0) {
      node.refuse("{} is not a dtype of {}, expected {}", name_of(dtype), node.key(),
                  alternatives(dtypes));
    }
  }
  dtypes = std::move(narrowed);
}

// What a device's forward and backward kernels have in common.
KernelSchema read_device(const Node& node, const OpSchema& op) {
  KernelSchema kernel;
  kernel.device = find_device_kind(node.key()).value_or(DeviceKind::cpu);
  kernel.is_element_function =
      op.pattern != Pattern::general && kernel.device != DeviceKind::ascend;
  for (const TypeVariable& variable : op.types) kernel.dtypes.push_back(variable.dtypes);
  if (node.is(json::object)) {
    for (const Node& variable : node.members_or_none("types")) narrow_dtypes(variable, op, kernel);
    if (const auto state = node.find("state")) {
      if (kernel.is_element_function) state->refuse("an element function has no state");
      kernel.state = read_state(*state, op);
    }
  }
  size_t combinations = 1;
  for (const std::vector<DType>& dtypes : kernel.dtypes) {
    combinations *= dtypes.size();
    if (combinations > limits::type_combinations) {
      node.refuse("the kernels would be built for more than {} combinations of dtypes",
                  limits::type_combinations);
    }
  }
  return kernel;
}

void lower_forward(const Node& node, OpSchema& op, KernelSchema kernel) {
  kernel.name = op.name;
  kernel.function = read_function_name(node);
  kernel.reads = operands(op, Role::input);
  kernel.writes = operands(op, Role::output);
  op.kernels.push_back(std::move(kernel));
}

void lower_backward(const Node& node, OpSchema& op, KernelSchema kernel) {
  if (op.pattern == Pattern::reduction) {
    node.refuse(R"(a reduction takes no backward kernel; give it a "gradient" formula)");
  }
  if (op.pattern == Pattern::elementwise && !op.inputs.empty() && op.inputs[0].variadic) {
    node.refuse(
        R"(a variadic element-wise op takes no backward kernel; give it a "gradient" formula)");
  }
  const std::vector<OperandRef> cotangents = operands(op, Role::cotangent);
  kernel.name = op.name + ".backward";
  kernel.reads = op.saved;
  kernel.reads.insert(kernel.reads.end(), cotangents.begin(), cotangents.end());
  kernel.writes = operands(op, Role::gradient);
  if (cotangents.empty() || kernel.writes.empty()) {
    node.refuse("the op has no differentiable {}, so it takes no backward kernel",
                cotangents.empty() ? "output" : "input");
  }
  if (node.is(json::string)) {
    kernel.function = read_function_name(node);
    op.kernels.push_back(std::move(kernel));
    return;
  }
  for (const Node& member : node.members()) {
    KernelSchema& of_input = op.kernels.emplace_back(kernel);
    of_input.writes = {{Role::gradient, find_differentiable_input(member, op, member.key())}};
    of_input.name += fmt::format(".{}", member.key());
    of_input.function = read_function_name(member);
  }
}

}  // namespace

void read_kernels(const Node& node, OpSchema& op) {
  op.saved = read_saved(node, op);
  const bool gives_views = !op.outputs.empty() && op.outputs[0].view_of >= 0;
  for (const Node& device : node.members_or_none("kernels")) {
    const KernelSchema common = read_device(device, op);
    const bool is_shorthand = device.is(json::string);
    const auto forward = is_shorthand ? device : device.find("forward");
    const auto backward = is_shorthand ? std::nullopt : device.find("backward");
    if (forward && gives_views)
      forward->refuse("an op whose outputs are views has no forward kernel");
    if (forward) lower_forward(*forward, op, common);
    if (backward) lower_backward(*backward, op, common);
    if (!forward && !(backward && (op.has_formula() || gives_views))) {
      device.refuse("the key 'forward' is missing{}",
                    backward ? "; only an op with a formula may give backward alone" : "");
    }
  }
}

}  // namespace opdock
