// Imports the operator file of Ascend's msopgen. It has no shape rule and no kernel, so each output
// is shaped like the first input, and each kernel writes zeros, until the author says otherwise.
#pragma once

#include <string>
#include <vector>

namespace opdock::cli {

struct ImportedPlugin {
  std::string schema, kernels;
  std::string first_op;
  std::vector<std::string> warnings;  // about what did not carry over
};

ImportedPlugin import_msopgen(const std::string& path, const std::string& plugin_name);

}  // namespace opdock::cli
