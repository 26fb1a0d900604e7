// What `inspect` says of ops, as plain text or as Markdown.
#pragma once

#include <opdock/registry.hpp>

namespace opdock::cli {

/// A plugin, and those of its ops that were asked for.
struct Selection {
  PluginFile file;
  std::vector<size_t> ops;
};

std::string describe_as_text(const Selection& selection);
std::string describe_as_markdown(std::span<const Selection> selections);

}  // namespace opdock::cli
