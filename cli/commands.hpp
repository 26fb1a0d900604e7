// The subcommands. Each returns the exit status, or throws.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

namespace opdock::cli {

enum ExitStatus : int { done = 0, failed = 1, wrong_usage = 2 };

/// A mistake in the command line itself, whatever the op or the files are.
struct UsageError : std::runtime_error {
  using runtime_error::runtime_error;
};

/// An op, and how to call it.
struct OpOptions {
  std::string name;
  std::vector<std::string> plugins;
  std::string device = "cpu";
  std::string dtype;
  std::vector<std::string> attrs;  // NAME=VALUE
  bool grad = false;
  bool json = false;
};

struct RunOptions : OpOptions {
  std::vector<std::string> inputs, sens, output_files;
};

struct InspectOptions {
  std::vector<std::string> subjects;
  std::vector<std::string> plugins;
  bool markdown = false;
  bool json = false;
};

struct BenchOptions : OpOptions {
  std::vector<int64_t> sizes;
};

struct CheckOptions {
  std::string file;
  std::vector<std::string> ops;  // these, the device and the dtypes are empty for all
  std::string device;
  std::string dtypes;
  uint64_t seed = 0;
  double timeout = 20;
  bool json = false;
};

struct NewOptions {
  std::string folder;
  bool general = false;
  std::string msopgen_file;
};

ExitStatus run_command(const RunOptions& options);
ExitStatus list_command(const std::vector<std::string>& plugins, bool json);
ExitStatus inspect_command(const InspectOptions& options);
ExitStatus doctor_command();
ExitStatus new_command(const NewOptions& options);
ExitStatus check_command(const CheckOptions& options);
ExitStatus bench_command(const BenchOptions& options);

}  // namespace opdock::cli
