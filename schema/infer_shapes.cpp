#include "schema/infer_shapes.hpp"

namespace opdock {

void inference::check_element_count(const OpSchema& op, const ArgSchema& argument,
                                    const Shape& shape) {
  int64_t count = 1;
  for (int64_t size : shape) {
    if (size > 0 && __builtin_mul_overflow(count, size, &count)) {
      fail(ErrorKind::value, "{}: {} has shape {}, whose element count overflows 64 bits", op.name,
           argument.name, format_shape(shape));
    }
  }
}

std::string inference::rule_text(const std::vector<DimRule>& rules) {
  std::string text = "[";
  for (const DimRule& rule : rules) {
    if (text.size() > 1) text += ',';
    if (rule.kind == DimRule::Kind::pack) text += '*';
    text += rule.kind == DimRule::Kind::expression ? excerpt(rule.expression.text) : rule.symbol;
  }
  return text + ']';
}

template InferredShapes<int64_t> infer_shapes(const OpSchema&, const PerArgument<InputType>&,
                                              const PerArgument<Shape>&,
                                              std::span<const AttrValue>);

}  // namespace opdock
