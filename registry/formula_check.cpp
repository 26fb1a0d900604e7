#include "registry/formula_check.hpp"

#include <algorithm>

#include "schema/fail.hpp"
#include "schema/text.hpp"

namespace opdock {
namespace {

class FormulaCheck {
 public:
  FormulaCheck(const Plugin& plugin, const std::function<const PluginSchema&()>& core,
               const Expression& formula)
      : plugin_(plugin), core_(core), formula_(formula), called_(ops_called_by(formula.root)) {}

  void check(const Expr& expr) const {
    if (expr.kind == Expr::Kind::call && std::ranges::count(called_, expr.name) > 0) {
      const OpSchema& op = resolve(expr.name);
      check_input_count(op, expr.operands.size() - expr.keywords.size());
      check_keywords(op, expr.keywords);
    }
    for (const Expr& operand : expr.operands) check(operand);
  }

 private:
  [[noreturn]] void refuse(const std::string& cause) const {
    fail(ErrorKind::load, "{}: {}: {}", plugin_.path.native(), formula_.path, cause);
  }

  const OpSchema& resolve(const std::string& text) const {
    const OpName name(text);
    if (name.allows_plugin(plugin_.schema.name)) {
      if (const Op* own = plugin_.find(name.op)) return *own->schema;
    }
    if (name.allows_plugin(core_plugin_name)) {
      if (const OpSchema* op = find_op_schema(core_(), name.op)) return *op;
    }
    std::vector<std::string> known;
    for (const PluginSchema* schema : {&plugin_.schema, &core_()}) {
      for (const OpSchema& op : schema->ops) known.push_back(op.name);
    }
    refuse(fmt::format("unknown op '{}': a formula can call the ops of its own plugin and of {}{}",
                       text, core_plugin_name, suggestion(name.op, known)));
  }

  void check_input_count(const OpSchema& op, size_t given) const {
    size_t least = op.inputs.size();
    while (least > 0 && op.inputs[least - 1].optional) --least;
    if (given >= least && given <= op.inputs.size()) return;
    refuse(fmt::format("{} is given {} input{}, expected {}{}; its signature is {}", op.name, given,
                       given == 1 ? "" : "s",
                       least == op.inputs.size() ? "" : fmt::format("{} to ", least),
                       op.inputs.size(), signature_of(op)));
  }

  void check_keywords(const OpSchema& op, const std::vector<std::string>& keywords) const {
    std::vector<std::string> known;
    known.reserve(op.attrs.size());
    for (const AttrSchema& attr : op.attrs) known.push_back(attr.name);
    for (const std::string& keyword : keywords) {
      if (std::ranges::count(known, keyword) > 0) continue;
      refuse(
          fmt::format("{} has no attribute '{}'{}", op.name, keyword, suggestion(keyword, known)));
    }
    for (const AttrSchema& attr : op.attrs) {
      if (attr.default_value || std::ranges::count(keywords, attr.name) > 0) continue;
      refuse(fmt::format("{} needs the attribute '{}'", op.name, attr.name));
    }
  }

  const Plugin& plugin_;
  const std::function<const PluginSchema&()>& core_;
  const Expression& formula_;
  std::vector<std::string> called_;
};

}  // namespace

OpName::OpName(std::string_view text) : op(text) {
  if (const size_t at = text.find("::"); at != std::string_view::npos) {
    is_qualified = true;
    plugin = text.substr(0, at);
    op = text.substr(at + 2);
  }
}

const OpSchema* find_op_schema(const PluginSchema& plugin, std::string_view op_name) {
  const auto found = std::ranges::find(plugin.ops, op_name, &OpSchema::name);
  return found == plugin.ops.end() ? nullptr : &*found;
}

void check_formulas(const Plugin& plugin, const std::function<const PluginSchema&()>& core) {
  const auto check = [&](const std::optional<Expression>& formula) {
    if (formula) FormulaCheck(plugin, core, *formula).check(formula->root);
  };
  for (const OpSchema& op : plugin.schema.ops) {
    for (const ArgSchema& output : op.outputs) check(output.formula);
    for (const ArgSchema& input : op.inputs) check(input.gradient);
  }
}

}  // namespace opdock
