// A plugin's schema, parsed and validated. docs/schema.md gives the meaning of each key.
#pragma once

#include <opdock/dtype.hpp>
#include <opdock/expression.hpp>

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace opdock {

using Shape = std::vector<int64_t>;

/// In the order of AttrValue's alternatives.
enum class AttrType : uint8_t { bool_, int_, float_, string, ints, floats, dtype };

using AttrValue = std::variant<bool, int64_t, double, std::string, std::vector<int64_t>,
                               std::vector<double>, DType>;

struct AttrSchema {
  std::string name;
  std::string doc;
  AttrType type = AttrType::int_;
  std::optional<AttrValue> default_value;
  std::vector<AttrValue> choices;
  std::optional<double> min, max;
  int binds = -1;  // the type variable that a dtype attribute sets

  // What depends on the value. With neither, changing it needs no new plan.
  bool read_by_shapes = false;  // shape, along, reduce, require, infer or binds
  bool read_by_formulas = false;
};

struct TypeVariable {
  std::string name;
  std::vector<DType> dtypes;
};

struct TypeRule {
  int variable = -1;  // or, when negative, `fixed`
  DType fixed = DType::float32;
  bool accumulate = false;  // acc(T)

  DType resolve(std::span<const DType> types) const {
    const DType dtype = variable < 0 ? fixed : types[variable];
    return accumulate ? compute_dtype(dtype) : dtype;
  }
};

struct DimRule {
  enum class Kind : uint8_t { symbol, pack, expression, dynamic };  // "D", "*B", "D / 2", "?"

  Kind kind = Kind::symbol;
  std::string symbol;
  Expression expression;
};

/// An input or an output.
struct ArgSchema {
  std::string name;
  std::string doc;
  TypeRule type;
  std::optional<std::vector<DimRule>> shape;
  std::string like;
  bool variadic = false;
  bool differentiable = true;  // false too where no dtype of it is floating, or it is hidden

  bool optional = false;
  bool is_mutable = false;
  std::optional<Expression> along;

  bool hidden = false;
  int view_of = -1;  // an input

  std::optional<Expression> gradient;  // of an input
  std::optional<Expression> formula;   // of an output; it may name the outputs before it
};

enum class Pattern : uint8_t { general, elementwise, reduction };
enum class ReduceOp : uint8_t { sum, mean, prod, min, max };

struct ReduceSchema {
  ReduceOp op = ReduceOp::sum;
  std::optional<Expression> axes, keep_axes, keep_dims;
};

struct StateSchema {
  std::string type;
  std::vector<int> attrs;
};

/// A tensor argument of a kernel, by its place in the op.
struct OperandRef {
  enum class Role : uint8_t { input, output, cotangent, gradient };

  Role role = Role::input;
  int index = 0;  // into the inputs for an input or a gradient, else into the outputs

  bool operator==(const OperandRef&) const = default;
};

/// One function of the author on one device. Lowering gives forward and backward kernels this one
/// form, so the glue, the ABI and the devices know nothing of gradients.
struct KernelSchema {
  std::string name;  // OpdockKernel.name
  DeviceKind device = DeviceKind::cpu;
  std::string function;
  bool is_element_function = false;
  std::vector<OperandRef> reads, writes;
  std::optional<StateSchema> state;
  std::vector<std::vector<DType>> dtypes;  // per type variable, as narrowed for this device

  bool is_backward() const { return name.find('.') != std::string::npos; }
};

/// A tensor in an example. Values are flat and row-major; integers that a double cannot hold are
/// exact in `integers`, which is filled when every value is one.
struct ExampleTensor {
  Shape shape;
  std::optional<DType> dtype;
  std::vector<double> values;
  std::vector<int64_t> integers;
};

struct Example {
  std::string path;
  std::vector<std::vector<ExampleTensor>> inputs, outputs;  // per argument; empty when not given
  std::map<std::string, AttrValue> attrs;
};

struct CheckSchema {
  std::optional<double> rtol, atol;
  std::map<std::string, std::pair<double, double>> ranges;
  bool gradient = true;
};

struct OpSchema {
  std::string name;
  std::string doc;
  Pattern pattern = Pattern::general;
  std::vector<TypeVariable> types;  // in order of first use
  std::vector<AttrSchema> attrs;
  std::vector<ArgSchema> inputs, outputs;
  bool broadcast = true;
  bool promote = false;
  bool pure = true;
  ReduceSchema reduce;
  std::vector<Expression> require;
  std::string infer;
  std::string batch;
  std::vector<OperandRef> saved;
  std::vector<KernelSchema> kernels;
  std::vector<Example> examples;
  CheckSchema check;

  /// Every output has a formula, or none has; a hidden output may go without.
  bool has_formula() const;
  const ArgSchema& argument(OperandRef operand) const;
};

struct PluginSchema {
  std::string name;
  std::string version;
  std::string doc;
  std::vector<OpSchema> ops;
  std::string json;  // the author's schema without comments or spacing, as the ELF note holds it
};

/// Throws a load error that gives `origin` and the line or the JSON path.
PluginSchema parse_schema(std::string_view json, std::string_view origin);

/// The choices of dtypes, one per type variable, that `kernel` is built for. A backward kernel is
/// built only where a gradient that it writes and a cotangent that it reads are floating.
std::vector<std::vector<DType>> type_combinations(const OpSchema& op, const KernelSchema& kernel);

/// The form of OpdockKernel.types.
std::string join_dtypes(std::span<const DType> dtypes);

/// Converts `value` to the attribute's type where nothing is lost (an int to a float, a number to a
/// list of one, an empty list to either list, a name to a dtype), and checks its limits. Throws a
/// type or value error that names `op` and the attribute.
AttrValue check_attr(const OpSchema& op, const AttrSchema& attr, AttrValue value);

/// As Python writes them: `[0, 1]`, `'NCHW'`, `True`, `float32`.
std::string to_string(const AttrValue& value);

/// `RmsNorm(x: T, weight: T, *, eps: float = 1e-06) -> y: T`
std::string signature_of(const OpSchema& op);

}  // namespace opdock
