#include "cli/check/report.hpp"

#include <algorithm>

#include "cli/text.hpp"
#include "schema/json.hpp"

namespace opdock::cli {
namespace {

std::string json_list(const std::vector<std::string>& items) {
  return '[' + joined(items, ", ", json::quote) + ']';
}

std::string finding_json(const Finding& finding) {
  using json::quote;
  return fmt::format(R"({{"op": {}, "device": {}, "dtypes": {}, "check": {}, "message": {}, )"
                     R"("input": {}, "repeat": {}, "run": {}}})",
                     quote(finding.op), quote(finding.device), quote(finding.dtypes),
                     quote(finding.check), quote(finding.message), quote(finding.input),
                     quote(finding.repeat), quote(finding.run));
}

std::string finding_text(const Finding& finding) {
  std::vector<std::string> place = {finding.op, finding.device, finding.dtypes};
  std::erase(place, "");
  std::string text =
      fmt::format("\nFAILED {}: {}\n  {}\n", joined(place, " "), finding.check, finding.message);
  if (!finding.input.empty()) text += fmt::format("  input:  {}\n", finding.input);
  if (!finding.run.empty()) text += fmt::format("  call:   {}\n", finding.run);
  return text + fmt::format("  repeat: {}\n", finding.repeat);
}

}  // namespace

void Report::add_gap(const std::string& op, const std::string& reason) {
  auto gap = std::ranges::find(gaps, reason, &Gap::reason);
  if (gap == gaps.end()) gap = gaps.insert(gap, {reason});
  if (!op.empty() && std::ranges::count(gap->ops, op) == 0) gap->ops.push_back(op);
}

std::string Report::text() const {
  std::string text = joined(findings, "", finding_text);
  if (!gaps.empty()) text += "\nNot checked:\n";
  for (const Gap& gap : gaps) {
    text += fmt::format("  {}{}{}\n", joined(gap.ops), gap.ops.empty() ? "" : ": ", gap.reason);
  }
  return text + fmt::format("\n{}: {}; {}, {}\n", plugin,
                            findings.empty() ? "passed" : counted(std::ssize(findings), "finding"),
                            counted(std::ssize(ops), "op"), counted(case_count, "case"));
}

std::string Report::json() const {
  const auto gap_json = [](const Gap& gap) {
    return fmt::format(R"({{"ops": {}, "reason": {}}})", json_list(gap.ops),
                       json::quote(gap.reason));
  };
  return fmt::format(R"({{"plugin": {}, "path": {}, "passed": {}, "ops": {}, "devices": {}, )"
                     R"("cases": {}, "findings": [{}], "not_checked": [{}]}})"
                     "\n",
                     json::quote(plugin), json::quote(path), findings.empty(), json_list(ops),
                     json_list(devices), case_count, joined(findings, ", ", finding_json),
                     joined(gaps, ", ", gap_json));
}

}  // namespace opdock::cli
