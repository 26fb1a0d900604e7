#include "cli/sampling/call_plan.hpp"

#include <algorithm>

#include "cli/arguments.hpp"
#include "cli/sampling/attr_values.hpp"
#include "runtime/layout.hpp"
#include "schema/fail.hpp"
#include "schema/names.hpp"

namespace opdock::cli {
namespace {

constexpr int max_attempts = 240;
constexpr int64_t largest_notable_size = 1 << 14;

void note_size(int64_t size, Shape& sizes) {
  if (size > 0 && size <= largest_notable_size) sizes.insert(sizes.end(), {size, size, size + 1});
}

void collect_sizes(const Expr& expr, Shape& sizes) {
  if (const auto* integer = std::get_if<int64_t>(&expr.literal)) note_size(*integer, sizes);
  for (const Expr& operand : expr.operands) collect_sizes(operand, sizes);
}

bool has_free_shape(const ArgSchema& input) {
  return !input.shape && input.like.empty() && !input.along;
}

}  // namespace

/// One guess. Later ones stray further from the profile.
class CallPlanner::Attempt final : Scope<int64_t> {
 public:
  Attempt(const CallPlanner& planner, const Profile& profile, Random& random, int number)
      : planner_(planner),
        op_(*planner.op_.schema),
        profile_(profile),
        random_(random),
        number_(number),
        rank_(number < 2 || number % 2 ? profile.rank : int(random.below(6))),
        multiple_(number < 12 ? 1 : random.pick(planner.notable_sizes_)),
        list_length_(profile.varies ? 1 + random.below(3) : 2),
        plan_{.types = planner.types_},
        is_drawn_(op_.inputs.size()) {
    plan_.shapes.resize(op_.inputs.size());
  }

  /// No value when no axis has got the profile's special size.
  std::optional<CallPlan> make() {
    if (std::ranges::any_of(op_.inputs, has_free_shape)) domain_ = next_sizes(rank_);
    for (const AttrSchema& attr : op_.attrs) plan_.attrs.push_back(choose_attr(attr));
    for (size_t input = 0; input < op_.inputs.size(); ++input) shapes_of(input);
    if (profile_.special_size >= 0 && std::ssize(sizes_) <= profile_.special_place) return {};
    infer_outputs(planner_.op_, plan_);
    return std::move(plan_);
  }

 private:
  AttrValue choose_attr(const AttrSchema& attr) {
    const auto fixed = std::ranges::find(planner_.fixed_attrs_, attr.name, &NamedAttr::name);
    if (fixed != planner_.fixed_attrs_.end()) return fixed->value;
    if (attr.binds >= 0) return plan_.types[attr.binds];
    const bool strays = profile_.varies ? number_ % 4 != 3 : number_ > max_attempts / 2;
    if (attr.default_value && !strays) return *attr.default_value;
    return guess_attr(op_, attr, domain_, random_);
  }

  int64_t next_size() {
    const bool is_special =
        profile_.special_size >= 0 && std::ssize(sizes_) == profile_.special_place;
    int64_t size = is_special ? profile_.special_size : random_.pick(profile_.sizes);
    if (!is_special && number_ >= 24 && random_.one_in(3)) {
      size = random_.pick(!sizes_.empty() && random_.one_in(2) ? sizes_ : planner_.notable_sizes_);
    } else if (number_ > max_attempts / 2 || random_.one_in(2)) {
      size = (size + multiple_ - 1) / multiple_ * multiple_;
    }
    return sizes_.emplace_back(size);
  }

  Shape next_sizes(int count) {
    Shape shape(count);
    for (int64_t& size : shape) size = next_size();
    return shape;
  }

  const Shape& symbol(const std::string& name, bool is_pack) {
    const auto [entry, is_new] = symbols_.try_emplace(name);
    if (is_new) entry->second = next_sizes(is_pack ? rank_ : 1);
    return entry->second;
  }

  Shape follow_rules(const std::vector<DimRule>& rules) {
    Shape shape;
    for (const DimRule& rule : rules) {
      if (rule.kind == DimRule::Kind::expression) {
        const Value<int64_t> value = evaluate<int64_t>(rule.expression.root, *this);
        const auto* size = std::get_if<int64_t>(&value.held);
        shape.push_back(size ? *size : next_size());
      } else {
        const Shape& sizes = symbol(rule.symbol, rule.kind == DimRule::Kind::pack);
        shape.insert(shape.end(), sizes.begin(), sizes.end());
      }
    }
    return shape;
  }

  Shape draw_shape(const ArgSchema& input, size_t item) {
    if (input.shape) return follow_rules(*input.shape);
    if (const int model = index_of(op_.inputs, input.like); model >= 0) {
      const std::vector<Shape>& shapes = shapes_of(model);
      if (!shapes.empty()) return shapes[std::min(item, shapes.size() - 1)];
    }
    if (input.along) return {domain_.empty() ? 1 : random_.pick(domain_)};
    if (!std::exchange(has_used_domain_, true)) return domain_;
    if (op_.pattern == Pattern::general) {
      // Which of the shapes must agree, only the op's `infer` or formula knows.
      if (number_ < 6 ? !input.variadic || !profile_.varies : random_.one_in(2)) return domain_;
      Shape shape(random_.one_in(2) ? rank_ : random_.below(4));
      for (int64_t& size : shape) {
        size = random_.pick(domain_.empty() || random_.one_in(4) ? profile_.sizes : domain_);
      }
      return shape;
    }
    Shape shape = domain_;
    if (profile_.varies && op_.broadcast && !input.is_mutable && number_ % 4 != 3) {
      shape.erase(shape.begin(), shape.begin() + random_.below(std::ssize(shape) + 1));
      for (int64_t& size : shape) size = random_.one_in(3) ? 1 : size;
    }
    return shape;
  }

  const std::vector<Shape>& shapes_of(size_t index) {
    std::vector<Shape>& shapes = plan_.shapes[index];
    if (is_drawn_[index]) return shapes;
    is_drawn_[index] = true;
    const ArgSchema& input = op_.inputs[index];
    if (input.optional && (profile_.varies || number_ >= 24) && random_.one_in(2)) return shapes;
    const int64_t count = input.variadic ? list_length_ : 1;
    for (int64_t item = 0; item < count; ++item) shapes.push_back(draw_shape(input, item));
    return shapes;
  }

  bool is_pack(const std::string& name) const {
    return std::ranges::any_of(op_.inputs, [&](const ArgSchema& input) {
      return input.shape && std::ranges::any_of(*input.shape, [&](const DimRule& rule) {
               return rule.kind == DimRule::Kind::pack && rule.symbol == name;
             });
    });
  }

  Value<int64_t> lookup(const std::string& name) override {
    if (const int attr = index_of(op_.attrs, name); attr >= 0) {
      return to_value<int64_t>(plan_.attrs[attr]);
    }
    if (const int input = index_of(op_.inputs, name); input >= 0) {
      if (shapes_of(input).empty()) return {};
      Value<int64_t> tensor = {TensorId{input}};
      if (!op_.inputs[input].variadic) return tensor;
      return {Value<int64_t>::List(shapes_of(input).size(), tensor)};
    }
    return is_pack(name) ? to_value<int64_t>(symbol(name, true))
                         : Value<int64_t>{symbol(name, false).front()};
  }

  Shape shape_of(TensorId tensor) override { return shapes_of(tensor.id).front(); }
  DType dtype_of(TensorId tensor) override {
    return op_.inputs[tensor.id].type.resolve(plan_.types);
  }
  bool divides_exactly() const override { return true; }

  Value<int64_t> apply(Operator, std::span<const Value<int64_t>>) override { refuse_values(); }
  Value<int64_t> call(const Expr&, std::span<const Value<int64_t>>) override { refuse_values(); }
  [[noreturn]] static void refuse_values() {
    fail(ErrorKind::value, "a shape cannot depend on a tensor's values");
  }

  const CallPlanner& planner_;
  const OpSchema& op_;
  const Profile& profile_;
  Random& random_;
  int number_;
  int rank_;
  int64_t multiple_;
  int64_t list_length_;
  CallPlan plan_;
  std::vector<bool> is_drawn_;
  Shape domain_;  // of the inputs without a shape rule
  bool has_used_domain_ = false;
  Shape sizes_;  // all that were drawn
  std::map<std::string, Shape> symbols_;
};

int64_t CallPlan::element_count() const {
  int64_t count = 0;
  for (const std::vector<Shape>& list : shapes) {
    for (const Shape& shape : list) count += opdock::element_count(shape);
  }
  for (const TensorType& output : outputs) {
    if (!is_dynamic(output.shape)) count += opdock::element_count(output.shape);
  }
  return count;
}

Attrs bind_attrs(const Op& op, std::span<const AttrValue> values) {
  std::vector<NamedAttr> named;
  named.reserve(values.size());
  for (size_t index = 0; index < values.size(); ++index) {
    named.emplace_back(op.schema->attrs[index].name, values[index]);
  }
  return {op, named};
}

void infer_outputs(const Op& op, CallPlan& plan) {
  TensorLists inputs(plan.shapes.size());
  for (size_t index = 0; index < inputs.size(); ++index) {
    for (const Shape& shape : plan.shapes[index]) {
      checked_element_count(shape, DType::uint8);
      inputs[index].push_back(
          placeholder({op.schema->inputs[index].type.resolve(plan.types), shape}));
    }
  }
  plan.outputs = infer(op, to_args(inputs), bind_attrs(op, plan.attrs));
}

CallPlanner::CallPlanner(const Op& op, std::vector<DType> types, std::vector<NamedAttr> fixed_attrs)
    : op_(op),
      types_(std::move(types)),
      fixed_attrs_(std::move(fixed_attrs)),
      notable_sizes_{1, 2, 2, 4, 8} {
  for (const Expression& condition : op.schema->require)
    collect_sizes(condition.root, notable_sizes_);
  for (const auto* arguments : {&op.schema->inputs, &op.schema->outputs}) {
    for (const ArgSchema& argument : *arguments) {
      for (const DimRule& rule : argument.shape.value_or(std::vector<DimRule>())) {
        collect_sizes(rule.expression.root, notable_sizes_);
      }
    }
  }
  for (const AttrSchema& attr : op.schema->attrs) {
    if (attr.type == AttrType::int_ && attr.default_value && attr.read_by_shapes) {
      note_size(std::get<int64_t>(*attr.default_value), notable_sizes_);
    }
  }
  for (const NamedAttr& attr : fixed_attrs_) {
    if (const auto* size = std::get_if<int64_t>(&attr.value)) note_size(*size, notable_sizes_);
  }
}

std::optional<CallPlan> CallPlanner::draw(const Profile& profile, Random& random) {
  for (int number = 0; number < max_attempts; ++number) {
    try {
      if (std::optional<CallPlan> plan = Attempt(*this, profile, random, number).make())
        return plan;
    } catch (const Error& error) {
      if (!refusal_) refusal_ = error;
    }
  }
  return std::nullopt;
}

std::vector<std::vector<DType>> all_type_choices(const OpSchema& op) {
  KernelSchema any_kernel;
  for (const TypeVariable& type : op.types) {
    std::vector<DType>& dtypes = any_kernel.dtypes.emplace_back(type.dtypes);
    std::stable_partition(dtypes.begin(), dtypes.end(),
                          [](DType dtype) { return dtype == DType::float32; });
  }
  return type_combinations(op, any_kernel);
}

}  // namespace opdock::cli
