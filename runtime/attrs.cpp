#include <opdock/attrs.hpp>

#include <algorithm>

#include "runtime/invocation.hpp"
#include "schema/fail.hpp"
#include "schema/text.hpp"

namespace opdock {
namespace {

OpdockAttr record_of(const AttrValue& value) {
  OpdockAttr record{.struct_size = sizeof(OpdockAttr)};
  std::visit(
      [&]<class T>(const T& held) {
        if constexpr (std::is_same_v<T, double>) {
          record.real = held;
        } else if constexpr (std::is_same_v<T, DType>) {
          record.integer = to_abi(held).code | to_abi(held).bits << 8;
        } else if constexpr (std::is_integral_v<T>) {
          record.integer = held;
        } else {
          record.data = held.data();
          record.count = int64_t(held.size());
        }
      },
      value);
  return record;
}

AttrValue value_of_scalar(const Tensor& scalar) {
  if (scalar.dtype() == DType::bool_) return *static_cast<const bool*>(scalar.data());
  if (scalar.dtype() == DType::int64) return *static_cast<const int64_t*>(scalar.data());
  return *static_cast<const double*>(scalar.data());
}

void check_traced(const OpSchema& op, const AttrSchema& attr, const Tensor& scalar) {
  if (attr.type != AttrType::float_ || scalar.dtype() != DType::float64 || attr.read_by_shapes) {
    fail(ErrorKind::type,
         "{}: {} must be known while tracing, and got a value that jit reads at run time; pass a "
         "constant, or an argument that is not a float",
         op.name, attr.name);
  }
}

}  // namespace

size_t attr_index(const OpSchema& op, std::string_view name) {
  const auto found = std::find_if(op.attrs.begin(), op.attrs.end(),
                                  [&](const AttrSchema& attr) { return attr.name == name; });
  if (found != op.attrs.end()) return found - op.attrs.begin();
  std::vector<std::string> known;
  known.reserve(op.attrs.size());
  for (const AttrSchema& attr : op.attrs) known.push_back(attr.name);
  fail(ErrorKind::type, "{}: there is no attribute '{}' in {}{}", op.name, name, signature_of(op),
       suggestion(name, known));
}

Attrs::Attrs(const Op& op, std::span<const NamedAttr> given) {
  const OpSchema& schema = *op.schema;
  auto bound = std::make_shared<Bound>();
  bound->op = &op;
  bound->values.resize(schema.attrs.size());
  std::vector<bool> is_set(schema.attrs.size());
  for (const NamedAttr& named : given) {
    const size_t index = attr_index(schema, named.name);
    const AttrSchema& attr = schema.attrs[index];
    if (is_set[index]) fail(ErrorKind::type, "{}: {} is given twice", schema.name, attr.name);
    is_set[index] = true;
    if (named.scalar && !named.scalar.is_scalar()) {
      fail(ErrorKind::type, "{}: the attribute {} is a tensor, expected a plain value", schema.name,
           attr.name);
    }
    if (named.scalar && named.scalar.is_traced()) {
      check_traced(schema, attr, named.scalar);
      bound->traced.resize(schema.attrs.size());
      bound->traced[index] = named.scalar;
      bound->values[index] = 0.0;
    } else {
      bound->values[index] =
          check_attr(schema, attr, named.scalar ? value_of_scalar(named.scalar) : named.value);
    }
  }
  bound->records.reserve(schema.attrs.size());
  bound->pointers.reserve(schema.attrs.size());
  for (size_t index = 0; index < schema.attrs.size(); ++index) {
    const AttrSchema& attr = schema.attrs[index];
    if (!is_set[index]) {
      if (!attr.default_value) {
        fail(ErrorKind::type, "{}: the attribute {} is missing", schema.name, attr.name);
      }
      bound->values[index] = *attr.default_value;
    }
    bound->pointers.push_back(&bound->records.emplace_back(record_of(bound->values[index])));
  }
  bound_ = std::move(bound);
}

Attrs resolve_attrs(const Op& op, const Attrs& attrs) {
  if (!attrs.bound()) return {op, std::span<const NamedAttr>()};
  if (attrs.bound()->op != &op) {
    fail(ErrorKind::type, "{}: the attributes were made for {}", op.qualified_name,
         attrs.bound()->op->qualified_name == op.qualified_name
             ? "this op before it was reloaded"
             : attrs.bound()->op->qualified_name);
  }
  return attrs;
}

Attrs with_traced_attrs(const Attrs& attrs, std::span<const Tensor> scalars) {
  const Attrs::Bound& bound = *attrs.bound();
  std::vector<NamedAttr> named;
  for (size_t index = 0; index < bound.values.size(); ++index) {
    const std::string& name = bound.op->schema->attrs[index].name;
    if (scalars[index]) {
      named.emplace_back(name, scalars[index]);
    } else {
      named.emplace_back(name, bound.values[index]);
    }
  }
  return {*bound.op, named};
}

}  // namespace opdock
