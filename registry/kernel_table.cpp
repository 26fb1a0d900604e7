#include "registry/kernel_table.hpp"

#include <algorithm>
#include <cstring>

#include "schema/fail.hpp"

namespace opdock {
namespace {

template <class... Args>
[[noreturn]] void refuse(const Plugin& plugin, fmt::format_string<Args...> format,
                         Args&&... arguments) {
  fail(ErrorKind::load, "{}: {}", plugin.path.native(),
       fmt::format(format, std::forward<Args>(arguments)...));
}

/// Fields that an older record lacks are zero, and those that a newer one adds are left behind.
template <class Record>
Record copy_record(const Plugin& plugin, const Record* record, std::string_view type) {
  if (!record) refuse(plugin, "its table holds a null {}", type);
  uint64_t size = 0;
  std::memcpy(&size, record, sizeof size);
  if (size < sizeof size || size % sizeof size != 0) {
    refuse(plugin, "an {} has struct_size {}, expected sizeof({})", type, size, type);
  }
  Record copy{};
  std::memcpy(&copy, record, std::min(size, sizeof copy));
  copy.struct_size = sizeof copy;
  return copy;
}

template <class Record>
std::span<const Record* const> records_of(const Plugin& plugin, const Record* const* records,
                                          int64_t count, std::string_view field) {
  if (count < 0 || (count > 0 && !records)) {
    refuse(plugin, "its table counts {} {}, and has no such array", count, field);
  }
  return {records, size_t(count)};
}

Op& op_named(Plugin& plugin, std::string_view name) {
  const Op* op = plugin.find(name);
  if (!op) refuse(plugin, "its table has code for the op '{}', which its schema lacks", name);
  return plugin.ops[op - plugin.ops.data()];
}

bool allows_types(const KernelSchema& schema, std::string_view types) {
  if (types.ends_with(',')) return false;
  for (const std::vector<DType>& allowed : schema.dtypes) {
    const std::string_view name = types.substr(0, types.find(','));
    if (std::ranges::count(allowed, find_dtype(name)) == 0) return false;
    types.remove_prefix(std::min(name.size() + 1, types.size()));
  }
  return types.empty();
}

/// The field that the schema calls for and `kernel` does not fill, or nothing.
std::string_view missing_field(const KernelSchema& schema, const OpdockKernel& kernel) {
  if (schema.state && !kernel.create_state) return "create_state";
  if (!schema.is_element_function) return kernel.run ? "" : "run";
  if (schema.device == DeviceKind::cpu) return kernel.span ? "" : "span";
  const OpdockGpuSource* source = kernel.gpu_source;
  if (!source || !OPDOCK_HAS_FIELD(OpdockGpuSource, source, text) || !source->text) {
    return "gpu_source";
  }
  if (source->dialect == 0) return "gpu_source->dialect";
  return kernel.gpu_function ? "" : "gpu_function";
}

void bind_kernel(Plugin& plugin, const OpdockKernel& kernel) {
  if (!kernel.name || !kernel.device || !kernel.types) {
    refuse(plugin, "a kernel in its table lacks a name, a device or types");
  }
  const std::string_view name = kernel.name;
  Op& op = op_named(plugin, name.substr(0, name.find('.')));
  const std::vector<KernelSchema>& schemas = op.schema->kernels;
  const auto schema = std::ranges::find_if(schemas, [&](const KernelSchema& candidate) {
    return candidate.name == name && name_of(candidate.device) == kernel.device;
  });
  const auto refuse_kernel = [&](std::string_view cause, std::string_view detail = "") {
    refuse(plugin, "the {} kernel {} for the types '{}' {}{}", kernel.device, name, kernel.types,
           cause, detail);
  };
  if (schema == schemas.end() || !allows_types(*schema, kernel.types)) {
    refuse_kernel("is in its table, and not in its schema");
  }
  if (const std::string_view field = missing_field(*schema, kernel); !field.empty()) {
    refuse_kernel("lacks the field ", field);
  }
  if (!op.kernels[schema - schemas.begin()].emplace(kernel.types, kernel).second) {
    refuse_kernel("is in its table twice");
  }
}

}  // namespace

const Op* Plugin::find(std::string_view op_name) const {
  const auto found = ops_by_name.find(op_name);
  return found == ops_by_name.end() ? nullptr : found->second;
}

void declare_ops(Plugin& plugin) {
  plugin.ops.reserve(plugin.schema.ops.size());
  for (const OpSchema& schema : plugin.schema.ops) {
    Op& op = plugin.ops.emplace_back();
    op.plugin = &plugin;
    op.schema = &schema;
    op.qualified_name = plugin.schema.name + "::" + schema.name;
    op.kernels.resize(schema.kernels.size());
    plugin.ops_by_name.emplace(schema.name, &op);
  }
}

void bind_kernels(Plugin& plugin, const OpdockPlugin& table) {
  const OpdockPlugin copy = copy_record(plugin, &table, "OpdockPlugin");
  for (const auto* kernel : records_of(plugin, copy.kernels, copy.kernel_count, "kernels")) {
    bind_kernel(plugin, copy_record(plugin, kernel, "OpdockKernel"));
  }
  for (const auto* record : records_of(plugin, copy.infers, copy.infer_count, "infers")) {
    const OpdockInfer infer = copy_record(plugin, record, "OpdockInfer");
    if (!infer.op || !infer.run) refuse(plugin, "an OpdockInfer lacks its op or its function");
    Op& op = op_named(plugin, infer.op);
    if (op.schema->infer.empty() || op.infer) {
      refuse(plugin, "its table has an infer function for {} that its schema lacks", infer.op);
    }
    op.infer = infer.run;
  }
  for (const Op& op : plugin.ops) {
    if (!op.schema->infer.empty() && !op.infer) {
      refuse(plugin, "its table lacks the infer function of {}", op.schema->name);
    }
  }
}

}  // namespace opdock
