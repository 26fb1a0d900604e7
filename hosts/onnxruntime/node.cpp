#include "hosts/onnxruntime/node.hpp"

#include <algorithm>
#include <charconv>

#include "schema/fail.hpp"

namespace opdock::ort {
namespace {

/// A node's attribute, read as each type that it may have.
struct Readings {
  bool exists = false;
  std::optional<int64_t> integer;
  std::optional<float> real;
  std::string text;
  std::vector<int64_t> integers;
  std::vector<float> reals;
};

/// ONNX has only 32-bit floats. The shortest decimal that gives one is what its author wrote.
double as_written(float value) {
  const std::string text = fmt::format("{}", value);
  double wide = value;
  std::from_chars(text.data(), text.data() + text.size(), wide);
  return wide;
}

AttrValue value_of(const OpSchema& op, const AttrSchema& attr, Readings found) {
  if (found.integer) {
    const int64_t integer = *found.integer;
    if (attr.type == AttrType::dtype) return dtype_of(op, integer);
    if (attr.type == AttrType::bool_ && (integer == 0 || integer == 1)) return integer == 1;
    return integer;
  }
  if (found.real) return as_written(*found.real);
  if (!found.reals.empty()) {
    std::vector<double> reals(found.reals.size());
    std::ranges::transform(found.reals, reals.begin(), as_written);
    return reals;
  }
  if (found.text.ends_with('\0')) found.text.pop_back();
  if (!found.text.empty() || (attr.type == AttrType::string && found.integers.empty())) {
    return std::move(found.text);
  }
  return std::move(found.integers);
}

template <class Read>
Attrs collect_attrs(const Op& op, const Read& read) {
  std::vector<NamedAttr> given;
  for (const AttrSchema& attr : op.schema->attrs) {
    Readings found = read(attr.name.c_str());
    if (found.exists) given.emplace_back(attr.name, value_of(*op.schema, attr, std::move(found)));
  }
  return {op, given};
}

bool is_free_list(const ArgSchema& input) { return input.variadic && input.like.empty(); }

}  // namespace

Attrs read_attrs(const Op& op, const KernelInfo* info) {
  return collect_attrs(op, [&](const char* name) {
    Readings found;
    const auto read_one = [&]<class T>(auto getter, std::optional<T>& into) {
      if (T value{}; succeeded(getter(info, name, &value))) into = value;
      found.exists |= into.has_value();
    };
    const auto read_many = [&](auto getter, auto& into) {
      size_t count = 0;
      if (!succeeded(getter(info, name, nullptr, &count))) return;
      found.exists = true;
      into.resize(count);
      check(getter(info, name, into.data(), &count));
    };
    read_one(KernelInfoGetAttribute_int64, found.integer);
    read_one(KernelInfoGetAttribute_float, found.real);
    read_many(KernelInfoGetAttribute_string, found.text);
    read_many(KernelInfoGetAttributeArray_int64, found.integers);
    read_many(KernelInfoGetAttributeArray_float, found.reals);
    return found;
  });
}

Attrs read_attrs(const Op& op, const InferContext* context) {
  return collect_attrs(op, [&](const char* name) {
    Readings found;
    const Attribute* attribute = nullptr;
    found.exists = succeeded(ShapeInferContext_GetAttribute(context, name, &attribute));
    if (!found.exists) return found;
    const auto read_one = [&]<class T>(AttrKind kind, std::optional<T>& into) {
      size_t bytes = 0;
      if (T value{}; succeeded(ReadOpAttr(attribute, kind, &value, sizeof value, &bytes))) {
        into = value;
      }
    };
    const auto read_many = [&](AttrKind kind, auto& into) {
      size_t bytes = 0;
      succeeded(ReadOpAttr(attribute, kind, nullptr, size_t{0}, &bytes));  // fails, giving the size
      into.resize(bytes / sizeof into[0]);
      if (bytes > 0) check(ReadOpAttr(attribute, kind, into.data(), bytes, &bytes));
    };
    read_one(integer, found.integer);
    read_one(real, found.real);
    read_many(text, found.text);
    read_many(integers, found.integers);
    read_many(reals, found.reals);
    return found;
  });
}

void check_expressible(const OpSchema& op) {
  if (std::ranges::any_of(op.inputs, &ArgSchema::is_mutable)) {
    fail(ErrorKind::type, "{}: it writes in place, and the inputs of an ONNX node cannot change",
         op.name);
  }
  if (std::ranges::count_if(op.inputs, is_free_list) > 1) {
    fail(ErrorKind::type, "{}: it takes several lists, and an ONNX node cannot say where each ends",
         op.name);
  }
}

std::vector<Arg> group_inputs(const OpSchema& op, std::span<const Tensor> inputs) {
  const size_t lists = std::ranges::count_if(op.inputs, &ArgSchema::variadic);
  const size_t listed = inputs.size() - std::min(inputs.size(), op.inputs.size() - lists);
  if (lists > 0 && listed % lists != 0) {
    fail(ErrorKind::type, "{}: {} inputs do not fill {} lists of one length: {}", op.name, listed,
         lists, signature_of(op));
  }
  std::vector<Arg> args;
  for (const ArgSchema& input : op.inputs) {
    const size_t count = std::min(inputs.size(), input.variadic ? listed / lists : 1);
    args.push_back(count == 1 ? Arg(inputs[0]) : Arg(inputs.first(count)));
    inputs = inputs.subspan(count);
  }
  return args;
}

std::vector<size_t> visible_outputs(const Op& op, Args inputs) {
  std::vector<size_t> places;
  const std::vector<size_t> counts = output_counts(op, inputs);
  size_t place = 0;
  for (size_t output = 0; output < counts.size(); ++output) {
    for (size_t item = 0; item < counts[output]; ++item, ++place) {
      if (!op.schema->outputs[output].hidden) places.push_back(place);
    }
  }
  return places;
}

}  // namespace opdock::ort
