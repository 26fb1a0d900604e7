#include "runtime/cuda/kernel_source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cstring>

#include "device_library.hpp"
#include "schema/fail.hpp"

namespace opdock::cuda {
namespace {

using Slot = ParameterLayout::Slot;

const char* stored_type(DType dtype) {
  return std::array{"Bool",          "signed char", "short",    "int",   "long",
                    "unsigned char", "Float16",     "BFloat16", "float", "double"}[size_t(dtype)];
}

const char* compute_type(DType dtype) {
  return dtype == DType::bool_ ? "bool" : stored_type(compute_dtype(dtype));
}

/// Every byte is an escape, so the user's text stays text.
std::string string_literal(std::string_view text) {
  std::string literal = "\"";
  for (const unsigned char byte : text) literal += fmt::format("\\{:03o}", byte);
  return literal + '"';
}

std::string kernel_name(const Group& group) {
  constexpr size_t longest = 100;
  std::string name = group.reduction ? "opdock_reduce" : "opdock_map";
  for (const GroupNode& node : group.nodes) {
    if (name.size() > longest) break;
    name += '_';
    for (const char c : std::string_view(node.kernel->name)) {
      name += c > 0 && std::isalnum(c) ? c : '_';
    }
  }
  return name;
}

std::string identity_of(const GroupReduction& reduction) {
  if (reduction.op == ReduceOp::prod) return "1";
  if (reduction.op != ReduceOp::min && reduction.op != ReduceOp::max) return "0";
  const bool is_min = reduction.op == ReduceOp::min;
  const DType dtype = reduction.dtype;
  if (is_floating(dtype))
    return is_min ? "__uint_as_float(0x7f800000)" : "__uint_as_float(0xff800000)";
  if (dtype == DType::bool_) return is_min ? "1" : "0";
  if (dtype == DType::uint8) return is_min ? "255" : "0";
  const uint64_t highest = (uint64_t{1} << (size_of(dtype) * 8 - 1)) - 1;
  return is_min ? fmt::format("{}L", highest) : fmt::format("-{}L - 1", highest);
}

const char* combination_of(const GroupReduction& reduction) {
  const bool wraps = !is_floating(reduction.dtype);
  switch (reduction.op) {
    case ReduceOp::min: return "a < b || a != a ? a : b";
    case ReduceOp::max: return "a > b || a != a ? a : b";
    case ReduceOp::prod: return wraps ? "(unsigned long)a * (unsigned long)b" : "a * b";
    default: return wraps ? "(unsigned long)a + (unsigned long)b" : "a + b";
  }
}

const char* finish_of(const GroupReduction& reduction) {
  if (reduction.op != ReduceOp::mean) return "total";
  return is_floating(reduction.dtype) ? "total / Accumulator(count)" : "count ? total / count : 0";
}

/// In the text, operand i is `p.data<i>`, and its vector `vectors.of<i>`. Value n is `value<n>` in
/// its compute type and, unless it is a scalar, `stored<n>` in its dtype.
class Generator {
 public:
  Generator(const Group& group, const Iteration& iteration, const LaunchPlan& plan,
            std::span<const FixedAttr> fixed_attrs)
      : group_(group), iteration_(iteration), plan_(plan), fixed_attrs_(fixed_attrs) {}

  KernelSource generate() && {
    source_.name = kernel_name(group_);
    source_.has_second_pass = group_.reduction.has_value();
    line("namespace opdock::cuda {{\nstruct Group {{");
    line("using Index = {};", plan_.wide ? "unsigned long" : "unsigned");
    line("using Offset = {};", plan_.wide ? "long" : "int");
    line("static constexpr int width = {}, unroll = {};", plan_.width, plan_.unroll);
    if (group_.reduction) write_reduction(*group_.reduction);
    write_parameters();
    write_load();
    write_apply();
    line("}};");
    write_entry_points();
    line("}}");
    return std::move(source_);
  }

 private:
  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... arguments) {
    fmt::vformat_to(std::back_inserter(source_.body), format, fmt::make_format_args(arguments...));
    source_.body += '\n';
  }

  /// Declares a field of Parameters, and returns its first word.
  uint32_t field(const std::string& declaration, size_t word_count = 1) {
    line("  alignas(8) {};", declaration);
    std::vector<uint64_t>& words = source_.parameters.words;
    words.resize(words.size() + word_count);
    return uint32_t(words.size() - word_count);
  }

  template <class T>
  void constant_field(const std::string& declaration, const T& value) {
    const uint32_t word = field(declaration, sizeof(T) / sizeof(uint64_t));
    std::memcpy(&source_.parameters.words[word], &value, sizeof(T));
  }

  void slot_field(const std::string& declaration, Slot::Kind kind, size_t index,
                  size_t detail = 0) {
    source_.parameters.slots.push_back(
        {kind, field(declaration), uint32_t(index), uint32_t(detail)});
  }

  size_t rank() const { return iteration_.shape.size(); }
  bool is_input(size_t operand) const { return operand < group_.inputs.size(); }
  bool has_unit_stride(size_t operand, size_t axis) const {
    return axis + 1 == rank() && iteration_.strides[operand][axis] == 1;
  }

  const FixedAttr& fixed(size_t node, size_t attr) const {
    return *std::ranges::find_if(fixed_attrs_, [&](const FixedAttr& each) {
      return each.node == node && each.attr == attr;
    });
  }

  void write_reduction(const GroupReduction& reduction) {
    line("using Accumulator = {};", stored_type(accumulator_dtype(reduction)));
    line("using Result = {};", stored_type(reduction.dtype));
    line("static Accumulator identity() {{ return {}; }}", identity_of(reduction));
    line("static Accumulator combine(Accumulator a, Accumulator b) {{ return {}; }}",
         combination_of(reduction));
    line("static Accumulator finish(Accumulator total, long count) {{ return {}; }}",
         finish_of(reduction));
  }

  void write_parameters() {
    constexpr std::array geometries = {"Flat", "Tile", "Row", "Column"};
    const Schedule& schedule = plan_.schedule;
    line("struct Parameters {{");
    field("unsigned vector_sets");
    if (group_.reduction) constant_field("Totals totals", schedule.totals);
    const std::string geometry =
        fmt::format("{}Geometry geometry", geometries[schedule.geometry.index()]);
    std::visit([&](const auto& value) { constant_field(geometry, value); }, schedule.geometry);
    if (std::ranges::count(plan_.access, Access::strided) > 0) {
      for (size_t axis = 1; axis < rank(); ++axis) {
        constant_field(fmt::format("Divisor size{}", axis),
                       make_divisor(iteration_.shape[axis], plan_.wide));
      }
    }
    for (size_t i = 0; i < plan_.access.size(); ++i) write_operand_fields(i);
    for (size_t node = 0; node < group_.nodes.size(); ++node) write_attr_fields(node);
    line("}};");
    line("static_assert(sizeof(Parameters) == 8 * {});", source_.parameters.words.size());
  }

  void write_operand_fields(size_t i) {
    const DType dtype = operand_of(group_, i).dtype;
    if (plan_.access[i] == Access::scalar) {
      return slot_field(fmt::format("{} scalar{}", compute_type(dtype), i), Slot::Kind::scalar, i,
                        size_of(compute_dtype(dtype)));
    }
    slot_field(fmt::format("{}* data{}", stored_type(dtype), i), Slot::Kind::pointer, i);
    if (plan_.access[i] != Access::strided) return;
    for (size_t axis = 0; axis < rank(); ++axis) {
      const int64_t stride = iteration_.strides[i][axis];
      if (stride == 0 || has_unit_stride(i, axis)) continue;
      constant_field(fmt::format("Offset stride{}_{}", i, axis), stride);
    }
  }

  void write_attr_fields(size_t node) {
    const std::vector<AttrType>& types = group_.nodes[node].attr_types;
    for (size_t attr = 0; attr < types.size(); ++attr) {
      const std::string name = fmt::format("attr{}_{}", node, attr);
      const AttrType type = types[attr];
      if (type == AttrType::float_) {
        slot_field("double " + name, Slot::Kind::real, node, attr);
      } else if (type == AttrType::ints || type == AttrType::floats) {
        const int64_t capacity = fixed(node, attr).capacity;
        slot_field("long " + name, Slot::Kind::list, node, attr);
        field(fmt::format("{} {}_items[{}]", type == AttrType::ints ? "long" : "double", name,
                          capacity),
              capacity);
      } else if (type != AttrType::string) {
        slot_field("long " + name, Slot::Kind::integer, node, attr);
      }
    }
  }

  std::string attr_initializer(size_t node, size_t attr) const {
    const std::string name = fmt::format("p.attr{}_{}", node, attr);
    switch (group_.nodes[node].attr_types[attr]) {
      case AttrType::float_: return fmt::format("0, {}, nullptr, 0", name);
      case AttrType::ints:
      case AttrType::floats: return fmt::format("0, 0, {0}_items, {0}", name);
      case AttrType::string: {
        const std::string& text = fixed(node, attr).text;
        return fmt::format("0, 0, {}, {}", string_literal(text), text.size());
      }
      default: return fmt::format("{}, 0, nullptr, 0", name);
    }
  }

  std::string stride_of(size_t i, size_t axis) const {
    if (iteration_.strides[i][axis] == 0) return "0";
    return has_unit_stride(i, axis) ? "1" : fmt::format("p.stride{}_{}", i, axis);
  }

  /// Of the element at the position `at`.
  std::string offset_of(size_t i) const {
    if (plan_.access[i] == Access::dense) return "at";
    std::string sum = "0";
    for (size_t axis = 0; axis < rank(); ++axis) {
      if (iteration_.strides[i][axis] == 0) continue;
      sum += fmt::format(" + Offset(axis{}) * {}", axis, stride_of(i, axis));
    }
    return sum;
  }

  void write_coordinates(Access access) {
    if (access != Access::strided) return;
    line("    Index axis0 = at;");
    for (size_t axis = rank() - 1; axis > 0; --axis) {
      line("    const Index axis{0} = split_off(axis0, p.size{0});", axis);
    }
  }

  /// Loads or stores the operands of one set.
  void write_transfer(VectorSet set) {
    const bool loads = set == dense_inputs || set == strided_inputs;
    const Access access =
        set == dense_inputs || set == dense_outputs ? Access::dense : Access::strided;
    std::vector<size_t> operands;
    for (size_t i = 0; i < plan_.access.size(); ++i) {
      if (plan_.access[i] == access && is_input(i) == loads) operands.push_back(i);
    }
    if (operands.empty()) return;

    line("  if (whole || (valid == width && (p.vector_sets & {}))) {{", unsigned(set));
    line("    const Index at = position;");
    write_coordinates(access);
    for (const size_t i : operands) {
      const bool is_vector = access == Access::dense || has_unit_stride(i, rank() - 1);
      line("    {0}_{1}(vectors.of{2}, p.data{2} + ({3}){4});", loads ? "load" : "store",
           is_vector ? "vector" : "spaced", i, offset_of(i),
           is_vector ? "" : ", " + stride_of(i, rank() - 1));
    }
    line("  }} else {{\n#pragma unroll\n  for (int lane = 0; lane < width; ++lane) {{");
    // Lanes past the end repeat the last element, so that no function sees a made-up value.
    line("    const Index at = position + {};", loads ? "smaller(lane, valid - 1)" : "lane");
    write_coordinates(access);
    for (const size_t i : operands) {
      if (loads) {
        line("    vectors.of{0}.lane[lane] = p.data{0}[{1}];", i, offset_of(i));
      } else {
        line("    if (lane < valid) p.data{0}[{1}] = vectors.of{0}.lane[lane];", i, offset_of(i));
      }
    }
    line("  }}\n  }}");
  }

  void write_vectors(const char* name, size_t begin, size_t end) {
    line("struct {} {{", name);
    for (size_t i = begin; i < end; ++i) {
      if (plan_.access[i] == Access::scalar) continue;
      line("  Vector<{}, width> of{};", stored_type(operand_of(group_, i).dtype), i);
    }
    line("}};");
  }

  void write_function_head(const char* name, const std::string& more_parameters) {
    line("template <bool whole>\nstatic __forceinline__ void {}(", name);
    line("    const Parameters& p, Index position, int valid, {}) {{", more_parameters);
  }

  void write_load() {
    write_vectors("Inputs", 0, group_.inputs.size());
    write_function_head("load", "Inputs& vectors");
    for (size_t i = 0; i < group_.inputs.size(); ++i) {
      if (plan_.access[i] == Access::uniform)
        line("  load_spaced(vectors.of{0}, p.data{0}, 0);", i);
    }
    write_transfer(dense_inputs);
    write_transfer(strided_inputs);
    line("}}");
  }

  size_t namespace_of(const GroupNode& node) {
    const OpdockGpuSource* source = node.kernel->gpu_source;
    if (source->dialect > OPDOCK_GPU_DIALECT) {
      fail(ErrorKind::load, "{}: its GPU source has dialect {}, expected at most {}", node.op_name,
           source->dialect, OPDOCK_GPU_DIALECT);
    }
    std::vector<const OpdockGpuSource*>& sources = source_.plugin_sources;
    const auto index = size_t(std::ranges::find(sources, source) - sources.begin());
    if (index == sources.size()) sources.push_back(source);
    return index;
  }

  void write_call(size_t index, size_t first_result) {
    const GroupNode& node = group_.nodes[index];
    line("    {{");
    std::string operands, attrs;
    for (const int input : node.inputs) operands += fmt::format("&value{}, ", input);
    for (size_t i = 0; i < node.results.size(); ++i) {
      operands += fmt::format("&value{}, ", first_result + i);
    }
    for (size_t attr = 0; attr < node.attr_types.size(); ++attr) {
      line("      const Attr attr{} = {{{}}};", attr, attr_initializer(index, attr));
      attrs += fmt::format("&attr{}, ", attr);
    }
    line("      void* const operands[] = {{{}}};", operands);
    line("      const Attr* const attrs[] = {{{}nullptr}};", attrs);
    line("      ::source{}::{}(operands, attrs);", namespace_of(node), node.kernel->gpu_function);
    line("    }}");
  }

  /// Returns each value's dtype, or nothing for a scalar.
  std::vector<std::optional<DType>> write_values() {
    std::vector<std::optional<DType>> values;
    for (const GroupOperand& input : group_.inputs) {
      const size_t n = values.size();
      if (input.is_scalar) {
        line("    auto value{0} = p.scalar{0};", n);
      } else {
        line("    const auto stored{0} = inputs.of{0}.lane[lane];", n);
        line("    auto value{0} = widen(stored{0});", n);
      }
      values.push_back(input.is_scalar ? std::nullopt : std::optional(input.dtype));
    }
    for (size_t node = 0; node < group_.nodes.size(); ++node) {
      const size_t first = values.size();
      for (const DType dtype : group_.nodes[node].results) {
        line("    {0} value{2}; {1} stored{2};", compute_type(dtype), stored_type(dtype),
             values.size());
        values.emplace_back(dtype);
      }
      write_call(node, first);
      for (size_t n = first; n < values.size(); ++n) {
        line("    narrow(value{0}, stored{0}); value{0} = widen(stored{0});", n);
      }
    }
    return values;
  }

  void write_apply() {
    write_vectors("Outputs", group_.inputs.size(), plan_.access.size());
    write_function_head("apply", fmt::format("const Inputs& inputs, {}* terms",
                                             group_.reduction ? "Accumulator" : "void"));
    line("  Outputs vectors;\n#pragma unroll\n  for (int lane = 0; lane < width; ++lane) {{");
    const std::vector<std::optional<DType>> values = write_values();
    for (size_t i = 0; i < group_.outputs.size(); ++i) {
      const int value = group_.output_values[i];
      const std::string lane = fmt::format("vectors.of{}.lane[lane]", group_.inputs.size() + i);
      if (values[value] == group_.outputs[i].dtype) {
        line("    {} = stored{};", lane, value);
      } else {
        line("    narrow(value{}, {});", value, lane);
      }
    }
    if (group_.reduction) line("    terms[lane] = value{};", group_.reduction->value);
    line("  }}");
    write_transfer(dense_outputs);
    write_transfer(strided_outputs);
    line("}}");
  }

  void write_entry_point(std::string_view name, const char* parameter, const char* statement) {
    line("extern \"C\" __global__ void __launch_bounds__(block_threads) {}(const {}) {{\n  {};\n}}",
         name, parameter, statement);
  }

  void write_entry_points() {
    if (source_.parameters.is_indirect()) {
      write_entry_point(source_.name, "Group::Parameters* p", "run<Group>(*p, p->geometry)");
      write_entry_point(KernelSource::piece_name, "OPDOCK_IN_PLACE Piece piece",
                        "put_piece(piece)");
    } else {
      write_entry_point(source_.name, "OPDOCK_IN_PLACE Group::Parameters p",
                        "run<Group>(p, p.geometry)");
    }
    if (group_.reduction) {
      write_entry_point(KernelSource::second_pass_name, "Totals totals",
                        "fold_partials<Group>(totals)");
    }
  }

  const Group& group_;
  const Iteration& iteration_;
  const LaunchPlan& plan_;
  std::span<const FixedAttr> fixed_attrs_;
  KernelSource source_;
};

}  // namespace

std::string KernelSource::text() const {
  std::string text;
  for (size_t i = 0; i < plugin_sources.size(); ++i) {
    text += fmt::format("namespace source{} {{\n{}\n}}\n", i, plugin_sources[i]->text);
  }
  return text.append(device_library).append(body);
}

KernelSource generate_kernel(const Group& group, const Iteration& iteration, const LaunchPlan& plan,
                             std::span<const FixedAttr> fixed_attrs) {
  return Generator(group, iteration, plan, fixed_attrs).generate();
}

}  // namespace opdock::cuda
