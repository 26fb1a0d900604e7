// The custom-op library: it offers ONNX Runtime every op of the registry, in the domain "opdock".
#include <algorithm>
#include <deque>
#include <mutex>
#include <set>

#include "hosts/onnxruntime/kernel.hpp"
#include "hosts/onnxruntime/shapes.hpp"

namespace opdock::ort {
namespace {

struct Parameter {
  int dtype = any_dtype;
  Presence presence = required;

  auto operator<=>(const Parameter&) const = default;
};

struct Parameters {
  std::vector<Parameter> list;
  bool are_alike = true;  // the tensors of a variadic parameter

  auto operator<=>(const Parameters&) const = default;
};

/// Any number of tensors, which are then for opdock to check and to type.
const Parameters anything = {{{any_dtype, variadic}}, false};

/// What ONNX Runtime is told of an op. Dtypes stay open, so that opdock's own checks speak.
struct Signature {
  std::string name;
  Parameters inputs, outputs;

  auto operator<=>(const Signature&) const = default;
};

Parameters parameters_of(const std::vector<ArgSchema>& arguments, Presence usual) {
  Parameters parameters;
  for (const ArgSchema& argument : arguments) {
    if (argument.hidden) continue;
    if (!parameters.list.empty() && parameters.list.back().presence == variadic) return anything;
    parameters.list.push_back(
        {argument.type.variable < 0 ? code_of(argument.type.resolve({})) : any_dtype,
         argument.variadic   ? variadic
         : argument.optional ? optional
                             : usual});
  }
  return parameters;
}

Signature signature_for(std::string name, const OpSchema& op) {
  Signature signature{std::move(name), parameters_of(op.inputs, required),
                      parameters_of(op.outputs, optional)};
  // With no shapes to infer from, ONNX Runtime gives an open output the dtype of the last open
  // input. Where that could be wrong, it must give none.
  std::set<int> guesses;
  for (const ArgSchema& input : op.inputs) {
    if (input.type.variable < 0) continue;
    if (!input.optional) guesses.clear();
    guesses.insert(input.type.accumulate ? -1 : input.type.variable);
  }
  const auto is_guessed_right = [&](const ArgSchema& output) {
    return output.hidden || output.type.variable < 0 ||
           (signature.inputs.are_alike && !output.type.accumulate &&
            guesses == std::set{output.type.variable});
  };
  if (signature.outputs.list.empty() || !std::ranges::all_of(op.outputs, is_guessed_right)) {
    signature.outputs = anything;
  }
  return signature;
}

/// Reads schemas only: a plugin on the search path is loaded when a model uses it.
std::vector<Signature> registry_signatures() {
  std::vector<Signature> signatures;
  std::set<std::string> names;
  for (const PluginEntry& plugin : list_plugins()) {
    if (!plugin.schema) continue;
    for (const OpSchema& op : plugin.schema->ops) {
      for (const std::string& name : {op.name, plugin.schema->name + "::" + op.name}) {
        if (names.insert(name).second) signatures.push_back(signature_for(name, op));
      }
    }
  }
  return signatures;
}

struct Table : CustomOp {
  const Signature* signature;
  DeviceKind device_kind;
};

const Table& table_of(const CustomOp* op) { return *static_cast<const Table*>(op); }
const Parameters& inputs_of(const CustomOp* op) { return table_of(op).signature->inputs; }
const Parameters& outputs_of(const CustomOp* op) { return table_of(op).signature->outputs; }

const Op& resolve(const CustomOp* table) {
  const Op& op = find_op(table_of(table).signature->name);
  check_expressible(*op.schema);
  return op;
}

constexpr CustomOp callbacks = {
    .version = api_version,
    .name = [](const CustomOp* op) { return table_of(op).signature->name.c_str(); },
    .provider =
        [](const CustomOp* op) {
          return table_of(op).device_kind == DeviceKind::cuda ? +"CUDAExecutionProvider"
                                                              : +"CPUExecutionProvider";
        },
    .input_dtype = [](const CustomOp* op, size_t i) { return inputs_of(op).list[i].dtype; },
    .input_count = [](const CustomOp* op) { return inputs_of(op).list.size(); },
    .output_dtype = [](const CustomOp* op, size_t i) { return outputs_of(op).list[i].dtype; },
    .output_count = [](const CustomOp* op) { return outputs_of(op).list.size(); },
    .destroy = [](void* kernel) { delete static_cast<NodeKernel*>(kernel); },
    .input_presence = [](const CustomOp* op, size_t i) { return inputs_of(op).list[i].presence; },
    .output_presence = [](const CustomOp* op, size_t i) { return outputs_of(op).list[i].presence; },
    .input_memory = [](const CustomOp*, size_t) { return 0; },
    .fewest_inputs = [](const CustomOp*) { return 0; },
    .inputs_are_alike = [](const CustomOp* op) { return int(inputs_of(op).are_alike); },
    .fewest_outputs = [](const CustomOp*) { return 0; },
    .outputs_are_alike = [](const CustomOp* op) { return int(outputs_of(op).are_alike); },
    .create =
        [](const CustomOp* op, const Api*, const KernelInfo* info, void** kernel) {
          return status_of(
              [&] { *kernel = new NodeKernel(resolve(op), table_of(op).device_kind, info); });
        },
    .compute =
        [](void* kernel, KernelContext* context) {
          return status_of([&] { static_cast<const NodeKernel*>(kernel)->compute(context); });
        },
    .infer = [](const CustomOp* op, InferContext* context) -> Status* {
      // Failing on trial sizes proves nothing, and a run checks the real ones.
      succeeded(status_of([&] { infer_node(resolve(op), context); }));
      return nullptr;
    },
};

/// Sessions keep pointers into a domain, so each set of ops gets one that lives on.
Domain* current_domain() {
  struct Known {
    std::mutex mutex;
    std::map<std::vector<Signature>, Domain*> domains;
    std::deque<Table> tables;
  };
  static auto* known = new Known;
  std::vector<Signature> current = registry_signatures();
  const std::lock_guard lock(known->mutex);
  auto& [signatures, domain] = *known->domains.try_emplace(std::move(current)).first;
  if (domain) return domain;
  Domain* fresh = nullptr;
  check(CreateCustomOpDomain("opdock", &fresh));
  for (const Signature& signature : signatures) {
    // An op with no CUDA kernel is offered there too: an error is better than a silent copy.
    for (const DeviceKind kind : {DeviceKind::cpu, DeviceKind::cuda}) {
      check(CustomOpDomain_Add(fresh,
                               &known->tables.emplace_back(Table{callbacks, &signature, kind})));
    }
  }
  return domain = fresh;
}

}  // namespace

extern "C" Status* RegisterCustomOps(SessionOptions* options, const ApiBase* base) {
  const Api* functions = base->get_api(api_version);
  api = functions ? functions : base->get_api(1);
  if (!functions)
    return CreateStatus(failed, "opdock needs a newer ONNX Runtime; install 1.24 or later");
  return status_of([&] { check(AddCustomOpDomain(options, current_domain())); });
}

}  // namespace opdock::ort
