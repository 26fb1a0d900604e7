#pragma once

#include <opdock/registry.hpp>

namespace opdock {

/// Makes an Op, still without kernels, of each entry in `plugin.schema`.
void declare_ops(Plugin& plugin);

/// Copies what `table` offers into the plugin's ops. Throws a load error where it is malformed or
/// disagrees with the schema.
void bind_kernels(Plugin& plugin, const OpdockPlugin& table);

}  // namespace opdock
