// Writes the translation unit that wraps one source, and the input for that source's GPU text.
#pragma once

#include <opdock/schema.hpp>

#include <set>

#include "glue/generate.hpp"
#include "glue/sources.hpp"

namespace opdock::glue {

/// The declarations through which generated code reaches an author's functions, each made once.
class Bindings {
 public:
  /// The name of an alias for `detail::Element` or `detail::General` of `function`.
  std::string bind(const std::string& function, bool is_element, const std::string& arguments);

  /// The name of an alias for `detail::StateOf`.
  std::string bind_state(const std::string& op, const std::string& arguments);

  /// Fails the compile with `message`, shown at `place`, unless each of `aliases` matches.
  void expect(const std::set<std::string>& aliases, const std::string& message, const Place& place);

  const std::string& declarations() const { return declarations_; }

  /// They change the line numbers, so they go last.
  const std::string& checks() const { return checks_; }

 private:
  std::string alias(const std::string& type);

  std::map<std::pair<std::string, bool>, std::string> callees_;
  std::map<std::string, std::string> aliases_;
  std::set<std::string> checked_;
  std::string declarations_, checks_;
};

class UnitWriter {
 public:
  explicit UnitWriter(const Unit& unit) : unit_(&unit) {}

  void add_kernel(const OpSchema& op, const KernelSchema& kernel, const Place& place);
  void add_infer(const OpSchema& op, const Place& place);

  size_t kernel_count() const { return kernel_rows_.size(); }
  size_t infer_count() const { return infer_rows_.size(); }
  bool is_empty() const { return kernel_rows_.empty() && infer_rows_.empty(); }
  bool has_gpu_text() const { return !gpu_functions_.empty(); }

  /// The `detail::Unit` that the text defines.
  std::string symbol() const { return "opdock_unit_" + unit_->name; }

  std::string text() const;
  std::string gpu_input() const;

 private:
  std::string source_and_headers(const std::set<std::string>& headers) const;

  const Unit* unit_;
  Bindings host_, gpu_;
  std::set<std::string> host_headers_, gpu_headers_;
  Words kernel_rows_, infer_rows_;
  std::set<std::string> gpu_functions_;  // by alias
};

}  // namespace opdock::glue
