#include "cli/describe.hpp"

#include <algorithm>

#include "cli/text.hpp"
#include "schema/keys.hpp"

namespace opdock::cli {
namespace {

/// One line about an op: a label, a piece of the schema's own language, and prose.
struct Fact {
  std::string label, code, prose;
};

std::string dtype_names(std::span<const DType> dtypes) {
  return joined(dtypes, ", ", [](DType dtype) { return name_of(dtype); });
}

std::string dim_text(const DimRule& dim) {
  switch (dim.kind) {
    case DimRule::Kind::symbol: return dim.symbol;
    case DimRule::Kind::pack: return "*" + dim.symbol;
    case DimRule::Kind::expression: return dim.expression.text;
    case DimRule::Kind::dynamic: break;
  }
  return "?";
}

std::string with_doc(const std::vector<std::string>& remarks, const std::string& doc) {
  return joined(remarks) + (remarks.empty() || doc.empty() ? "" : ". ") + doc;
}

void add_argument(std::vector<Fact>& facts, const OpSchema& op, const char* role,
                  const ArgSchema& argument) {
  std::vector<std::string> remarks;
  if (!argument.like.empty()) remarks.push_back("shaped like " + argument.like);
  if (argument.along) remarks.push_back("along the axis " + argument.along->text);
  if (argument.view_of >= 0) remarks.push_back("a view of " + op.inputs[argument.view_of].name);
  if (argument.variadic) remarks.emplace_back("a list");
  if (argument.optional) remarks.emplace_back("optional");
  if (argument.is_mutable) remarks.emplace_back("written in place");
  if (argument.hidden) remarks.emplace_back("hidden, for backward alone");
  Fact fact{fmt::format("{} {}", role, argument.name), "", with_doc(remarks, argument.doc)};
  if (argument.shape) fact.code = "[" + joined(*argument.shape, ", ", dim_text) + "]";
  if (!fact.code.empty() || !fact.prose.empty()) facts.push_back(std::move(fact));
}

void add_attr(std::vector<Fact>& facts, const AttrSchema& attr) {
  std::vector<std::string> remarks;
  if (!attr.choices.empty()) {
    remarks.push_back("one of " +
                      joined(attr.choices, ", ", [](auto& it) { return to_string(it); }));
  }
  if (attr.min) remarks.push_back(fmt::format("at least {}", *attr.min));
  if (attr.max) remarks.push_back(fmt::format("at most {}", *attr.max));
  const std::string prose = with_doc(remarks, attr.doc);
  if (!prose.empty()) facts.push_back({"attribute " + attr.name, "", prose});
}

std::string pattern_text(const OpSchema& op) {
  std::vector<std::string> parts = {op.pattern == Pattern::general ? "general" : "element-wise"};
  if (op.pattern == Pattern::reduction) {
    parts[0] = fmt::format("reduction ({})", reduce_op_names[size_t(op.reduce.op)]);
  }
  if (op.pattern != Pattern::general && !op.broadcast) parts.emplace_back("no broadcasting");
  if (op.promote) parts.emplace_back("promotes mixed dtypes");
  if (!op.batch.empty()) parts.push_back("batched over " + op.batch);
  if (!op.pure) parts.emplace_back("not pure");
  return joined(parts);
}

std::vector<std::string> devices_with_kernels(const OpSchema& op, bool backward) {
  std::vector<std::string> names;
  for (const DeviceKind device : device_kinds) {
    const auto kernel = std::ranges::find_if(op.kernels, [&](const KernelSchema& each) {
      return each.device == device && each.is_backward() == backward;
    });
    if (kernel == op.kernels.end()) continue;
    std::string& name = names.emplace_back(name_of(device));
    for (size_t variable = 0; !backward && variable < op.types.size(); ++variable) {
      if (kernel->dtypes[variable] == op.types[variable].dtypes) continue;
      name +=
          fmt::format(" ({}: {})", op.types[variable].name, dtype_names(kernel->dtypes[variable]));
    }
  }
  return names;
}

std::string devices_text(const OpSchema& op) {
  const std::vector<std::string> names = devices_with_kernels(op, false);
  if (!op.has_formula()) return names.empty() ? "any; it needs no kernel" : joined(names);
  return names.empty() ? "any, by the formula" : joined(names) + "; others by the formula";
}

void add_gradient(std::vector<Fact>& facts, const OpSchema& op) {
  const size_t before = facts.size();
  if (const std::vector<std::string> names = devices_with_kernels(op, true); !names.empty()) {
    facts.push_back({"gradient", "", "backward kernels on " + joined(names)});
  }
  for (const ArgSchema& input : op.inputs) {
    if (input.gradient) facts.push_back({"gradient of " + input.name, input.gradient->text, ""});
  }
  if (facts.size() > before) return;
  const bool is_differentiable = std::ranges::any_of(op.outputs, &ArgSchema::differentiable);
  facts.push_back(
      {"gradient", "", op.has_formula() && is_differentiable ? "by the formula" : "none"});
}

std::vector<Fact> facts_of(const OpSchema& op) {
  std::vector<Fact> facts = {{"pattern", "", pattern_text(op)}};
  for (const TypeVariable& type : op.types) {
    facts.push_back({"dtypes of " + type.name, "", dtype_names(type.dtypes)});
  }
  for (const ArgSchema& input : op.inputs) add_argument(facts, op, "input", input);
  for (const AttrSchema& attr : op.attrs) add_attr(facts, attr);
  for (const ArgSchema& output : op.outputs) add_argument(facts, op, "output", output);
  for (const Expression& condition : op.require) facts.push_back({"requires", condition.text, ""});
  for (const ArgSchema& output : op.outputs) {
    if (output.formula) facts.push_back({"formula of " + output.name, output.formula->text, ""});
  }
  facts.push_back({"devices", "", devices_text(op)});
  add_gradient(facts, op);
  return facts;
}

std::string indented(std::string_view text, size_t width) {
  std::string result;
  for (const char letter : text)
    result += letter == '\n' ? "\n" + std::string(width, ' ') : std::string(1, letter);
  return result;
}

std::string on_one_line(std::string_view text) {
  std::string line = printable(text);
  std::ranges::replace_if(
      line, [](char letter) { return letter == '\n' || letter == '\t'; }, ' ');
  return line.erase(0, line.find_first_not_of(' '));
}

/// On one line, with nothing in it that Markdown or HTML would act on.
std::string markdown_text(std::string_view text) {
  const std::string line = on_one_line(text);
  const size_t first_mark = line.find_first_not_of("0123456789");
  std::string result;
  for (size_t at = 0; at < line.size(); ++at) {
    const char letter = line[at];
    if (letter == '<' || letter == '>' || letter == '&') {
      result += letter == '<' ? "&lt;" : letter == '>' ? "&gt;" : "&amp;";
      continue;
    }
    const bool is_inside_word = at > 0 && at + 1 < line.size() &&
                                std::isalnum(uint8_t(line[at - 1])) &&
                                std::isalnum(uint8_t(line[at + 1]));
    const std::string_view marks = at == first_mark ? "\\`*[]|~#$-+=.)" : "\\`*[]|~#$";
    if (marks.find(letter) != std::string_view::npos || (letter == '_' && !is_inside_word)) {
      result += '\\';
    }
    result += letter;
  }
  return result;
}

/// Backticks that nothing in `text` can close.
std::string fence_for(std::string_view text, size_t shortest) {
  std::string fence(shortest, '`');
  while (text.find(fence) != std::string_view::npos) fence += '`';
  return fence;
}

std::string markdown_code_in_table(std::string_view text) {
  if (text.empty()) return "";
  std::string code;
  for (const char letter : on_one_line(text))
    code += letter == '|' ? "\\|" : std::string(1, letter);
  const std::string fence = fence_for(code, 1);
  return fence.size() == 1 ? fence + code + fence : fmt::format("{0} {1} {0}", fence, code);
}

std::string markdown_paragraphs(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const size_t end = std::min(text.find("\n\n"), text.size());
    result += markdown_text(text.substr(0, end)) + "\n\n";
    text.remove_prefix(std::min(end + 2, text.size()));
  }
  return result;
}

std::string fact_value(const std::string& code, const std::string& prose) {
  return code + (code.empty() || prose.empty() ? "" : ", ") + prose;
}

}  // namespace

std::string describe_as_text(const Selection& selection) {
  const PluginSchema& plugin = selection.file.schema;
  std::string text = fmt::format("{} {}  {}  (ABI {})\n", plugin.name, plugin.version,
                                 selection.file.path.native(), selection.file.abi_version);
  if (!plugin.doc.empty()) text += plugin.doc + '\n';
  for (const size_t index : selection.ops) {
    const OpSchema& op = plugin.ops[index];
    text += fmt::format("\n{}\n", signature_of(op));
    if (!op.doc.empty()) text += fmt::format("  {}\n", indented(op.doc, 2));
    const std::vector<Fact> facts = facts_of(op);
    size_t width = 0;
    for (const Fact& fact : facts) width = std::max(width, fact.label.size() + 1);
    for (const Fact& fact : facts) {
      text += fmt::format("  {:{}} {}\n", fact.label + ':', width,
                          indented(fact_value(fact.code, fact.prose), width + 3));
    }
  }
  return printable(text);
}

std::string describe_as_markdown(std::span<const Selection> selections) {
  std::string text = "# Op reference\n\nWritten by `opdock inspect --markdown`.\n\n";
  for (const Selection& selection : selections) {
    const PluginSchema& plugin = selection.file.schema;
    text += fmt::format("## {}\n\n", markdown_text(plugin.name));
    if (!plugin.version.empty()) text += markdown_paragraphs("Version " + plugin.version + ".");
    text += markdown_paragraphs(plugin.doc);
    for (const size_t index : selection.ops) {
      const OpSchema& op = plugin.ops[index];
      const std::string signature = on_one_line(signature_of(op));
      text +=
          fmt::format("### {0}\n\n{1}\n{2}\n{1}\n\n{3}| | |\n|---|---|\n", markdown_text(op.name),
                      fence_for(signature, 3), signature, markdown_paragraphs(op.doc));
      for (const Fact& fact : facts_of(op)) {
        text +=
            fmt::format("| {} | {} |\n", markdown_text(fact.label),
                        fact_value(markdown_code_in_table(fact.code), markdown_text(fact.prose)));
      }
      text += '\n';
    }
  }
  text.pop_back();
  return text;
}

}  // namespace opdock::cli
