#pragma once

#include <opdock/registry.hpp>

#include <functional>

namespace opdock {

inline constexpr std::string_view core_plugin_name = "core_ops";

/// "Op" or "plugin::Op", taken apart.
struct OpName {
  explicit OpName(std::string_view text);

  bool allows_plugin(std::string_view name) const { return !is_qualified || plugin == name; }

  bool is_qualified = false;
  std::string_view plugin, op;
};

const OpSchema* find_op_schema(const PluginSchema& plugin, std::string_view op_name);

/// Throws a load error, with the JSON path, for a formula or a gradient that calls an op which
/// neither the plugin nor core_ops has, or calls one wrongly. `core` is asked only when needed.
void check_formulas(const Plugin& plugin, const std::function<const PluginSchema&()>& core);

}  // namespace opdock
