// The input is a schema. The ops of one that is accepted also infer dtypes and shapes.
#include "schema/infer.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace opdock::fuzz {
namespace {

std::vector<AttrValue> attrs_for(const OpSchema& op) {
  const std::array<AttrValue, 7> by_type = {
      true, int64_t{1}, 0.5, std::string("a"), Shape{0, -1}, std::vector{1.5}, DType::float32};
  std::vector<AttrValue> values;
  values.reserve(op.attrs.size());
  for (const AttrSchema& attr : op.attrs) {
    values.push_back(check_attr(op, attr, attr.default_value.value_or(by_type[size_t(attr.type)])));
  }
  return values;
}

void infer_call(const OpSchema& op, const Shape& common_shape, bool omits_optional) {
  PerArgument<InputType> types;
  PerArgument<Shape> shapes;
  for (const ArgSchema& input : op.inputs) {
    const size_t count = input.optional && omits_optional ? 0 : input.variadic ? 2 : 1;
    const TypeRule& rule = input.type;
    const DType dtype = rule.variable < 0 ? rule.fixed : op.types[rule.variable].dtypes[0];
    types.emplace_back(count, InputType{rule.accumulate ? compute_dtype(dtype) : dtype});
    const size_t rank = input.shape ? input.shape->size() : input.along ? 1 : common_shape.size();
    shapes.emplace_back(count, rank == common_shape.size() ? common_shape : Shape(rank, 2));
  }
  const std::vector<AttrValue> attrs = attrs_for(op);
  require(infer_types(op, types, attrs).size() == op.types.size(), "each variable gets a dtype");
  require(infer_shapes(op, types, shapes, attrs).outputs.size() == op.outputs.size(),
          "each output gets an entry");
}

}  // namespace

void try_input(std::string_view input) {
  PluginSchema schema;
  if (!is_accepted([&] { schema = parse_schema(input, "input.json"); })) return;
  require(parse_schema(schema.json, "embedded").json == schema.json,
          "the embedded form of a schema is a schema, and its own embedded form");
  for (const OpSchema& op : schema.ops) {
    require(signature_of(op).starts_with(op.name), "a signature starts with the op's name");
    for (const KernelSchema& kernel : op.kernels) type_combinations(op, kernel);
    is_accepted([&] { infer_call(op, {2, 2}, false); });
    is_accepted([&] { infer_call(op, {0, 3}, true); });
    is_accepted([&] { infer_call(op, {}, false); });
  }
}

}  // namespace opdock::fuzz
