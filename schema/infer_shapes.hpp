// Defines infer_shapes. Include it only to instantiate that for a new `Dim`. A host records each
// comparison of symbolic sizes as a guard, so the code makes only those that it needs.
#pragma once

#include "schema/shape_scope.hpp"

namespace opdock {
namespace inference {

/// Refuses a shape whose sizes, zeros aside, multiply to more than 64 bits hold.
void check_element_count(const OpSchema& op, const ArgSchema& argument, const Shape& shape);

/// "[*B,D]"
std::string rule_text(const std::vector<DimRule>& rules);

template <class Dim>
class ShapeInference {
 public:
  using Dims = std::vector<Dim>;

  ShapeInference(const OpSchema& op, const PerArgument<InputType>& types,
                 const PerArgument<Dims>& shapes, std::span<const AttrValue> attrs)
      : op_(op), scope_(op, types, shapes, attrs, result_.symbols) {}

  InferredShapes<Dim> run() && {
    scope_.for_each_input([&](const ArgSchema& input, Place place) {
      check_limits(input, scope_.shape_at(place));
      if (input.shape) bind_symbols(*input.shape, place);
    });
    for (const Expression& condition : op_.require) {
      if (!arithmetic::is_true(scope_.value_of(condition))) {
        scope_.refuse(condition, "requires " + excerpt(condition.text));
      }
    }
    result_.outputs.reserve(op_.outputs.size());
    if (op_.pattern == Pattern::general) {
      infer_general();
    } else {
      infer_elementwise();
    }
    return std::move(result_);
  }

 private:
  static bool is_one(const Dim& size) { return size == Dim(int64_t{1}); }

  void check_limits(const ArgSchema& argument, const Dims& shape) const {
    if (shape.size() > limits::rank) {
      fail(ErrorKind::value, "{}: {} has rank {}, more than the limit of {}", op_.name,
           argument.name, shape.size(), limits::rank);
    }
    if constexpr (std::is_same_v<Dim, int64_t>) check_element_count(op_, argument, shape);
  }

  [[noreturn]] void refuse_unlike(Place place, Place model) const {
    scope_.refuse_shape(place,
                        fmt::format("{} (the shape of {})", shape_text(scope_.shape_at(model)),
                                    scope_.label_at(model)));
  }

  // General ops.

  size_t width_of(const DimRule& rule) const {
    if (rule.kind != DimRule::Kind::pack) return 1;
    const int symbol = index_of(result_.symbols, rule.symbol);
    return symbol < 0 ? 0 : result_.symbols[symbol].sizes.size();
  }

  [[noreturn]] void refuse_rules(const std::vector<DimRule>& rules, Place place) const {
    std::string facts;
    for (size_t i = 0; i < result_.symbols.size(); ++i) {
      const Symbol<Dim>& symbol = result_.symbols[i];
      const auto names_it = [&](const DimRule& rule) { return rule.symbol == symbol.name; };
      if (origins_[i] == place || std::none_of(rules.begin(), rules.end(), names_it)) continue;
      facts += fmt::format("{} {} = {} (from {}, shape {})", facts.empty() ? " with" : " and",
                           symbol.name,
                           symbol.is_pack ? shape_text(symbol.sizes) : dim_text(symbol.sizes[0]),
                           scope_.label_at(origins_[i]), shape_text(scope_.shape_at(origins_[i])));
    }
    scope_.refuse_shape(place, rule_text(rules) + facts);
  }

  void bind_symbols(const std::vector<DimRule>& rules, Place place) {
    const Dims& shape = scope_.shape_at(place);
    size_t known_axes = 0;
    bool has_new_pack = false;
    for (const DimRule& rule : rules) {
      known_axes += width_of(rule);
      has_new_pack |=
          rule.kind == DimRule::Kind::pack && index_of(result_.symbols, rule.symbol) < 0;
    }
    if (has_new_pack ? shape.size() < known_axes : shape.size() != known_axes) {
      refuse_rules(rules, place);
    }
    auto size = shape.begin();
    for (const DimRule& rule : rules) {
      if (rule.kind == DimRule::Kind::expression) {
        ++size;
      } else if (const int symbol = index_of(result_.symbols, rule.symbol); symbol >= 0) {
        for (const Dim& bound : result_.symbols[symbol].sizes) {
          if (*size++ != bound) refuse_rules(rules, place);
        }
      } else {
        const bool is_pack = rule.kind == DimRule::Kind::pack;
        const auto end = size + (is_pack ? shape.size() - known_axes : 1);
        result_.symbols.push_back({rule.symbol, is_pack, Dims(size, end)});
        origins_.push_back(place);
        size = end;
      }
    }
  }

  // Comes after all binding, so that an expression may use a later input's symbol.
  void check_computed_sizes(const std::vector<DimRule>& rules, Place place) {
    size_t axis = 0;
    for (const DimRule& rule : rules) {
      if (rule.kind == DimRule::Kind::expression) {
        const Dim expected = scope_.integer_of(rule.expression, true);
        if (scope_.shape_at(place)[axis] != expected) {
          scope_.refuse(rule.expression,
                        fmt::format("{} has shape {}, expected {}, with size {} on axis {}",
                                    scope_.label_at(place), shape_text(scope_.shape_at(place)),
                                    rule_text(rules), dim_text(expected), axis));
        }
      }
      axis += width_of(rule);
    }
  }

  void check_like(size_t input, size_t model) const {
    const size_t count = scope_.shapes_of(input).size(), models = scope_.shapes_of(model).size();
    if (count == 0 || models == 0) return;
    if (op_.inputs[input].variadic && op_.inputs[model].variadic && count != models) {
      fail(ErrorKind::value, "{}: {} has {} tensors, expected {} (as many as {})", op_.name,
           op_.inputs[input].name, count, models, op_.inputs[model].name);
    }
    for (size_t item = 0; item < std::max(count, models); ++item) {
      const Place place{input, item % count}, model_place{model, item % models};
      if (scope_.shape_at(place) != scope_.shape_at(model_place)) refuse_unlike(place, model_place);
    }
  }

  Dims shape_by_rules(const ArgSchema& output, const std::vector<DimRule>& rules) {
    Dims shape;
    for (const DimRule& rule : rules) {
      if (rule.kind == DimRule::Kind::dynamic) {
        shape.push_back(Dim(int64_t{-1}));
      } else if (rule.kind == DimRule::Kind::expression) {
        for (const Dim& size : scope_.integers_of(rule.expression, true)) {
          if (size < Dim(int64_t{0})) {
            scope_.refuse(rule.expression,
                          fmt::format("{} would have the negative size {}, from '{}'", output.name,
                                      dim_text(size), excerpt(rule.expression.text)));
          }
          shape.push_back(size);
        }
      } else if (const int symbol = index_of(result_.symbols, rule.symbol); symbol >= 0) {
        const Dims& sizes = result_.symbols[symbol].sizes;
        shape.insert(shape.end(), sizes.begin(), sizes.end());
      } else {
        fail(ErrorKind::value, "{}: the shape of {} needs {}, which belongs to an absent input",
             op_.name, output.name, rule.symbol);
      }
    }
    check_limits(output, shape);
    return shape;
  }

  std::vector<std::optional<Dims>> shapes_by_like(const ArgSchema& output) const {
    const int model = index_of(op_.inputs, output.like);
    if (model < 0) return result_.outputs[index_of(op_.outputs, output.like)];
    const auto shapes = scope_.shapes_of(model);
    if (output.variadic) return {shapes.begin(), shapes.end()};
    if (shapes.empty()) {
      fail(ErrorKind::value, "{}: {} takes its shape from {}, which is absent", op_.name,
           output.name, output.like);
    }
    for (size_t item = 1; item < shapes.size(); ++item) {
      if (shapes[item] != shapes[0]) refuse_unlike({size_t(model), item}, {size_t(model), 0});
    }
    return {shapes[0]};
  }

  void infer_general() {
    scope_.for_each_input([&](const ArgSchema& input, Place place) {
      if (input.shape) check_computed_sizes(*input.shape, place);
      if (!input.like.empty() && place.item == 0) {
        check_like(place.input, index_of(op_.inputs, input.like));
      }
    });
    for (const ArgSchema& output : op_.outputs) {
      if (!output.like.empty()) {
        result_.outputs.push_back(shapes_by_like(output));
        continue;
      }
      result_.outputs.emplace_back(1);
      if (output.shape) result_.outputs.back()[0] = shape_by_rules(output, *output.shape);
    }
  }

  // Element-wise ops and reductions.

  // The first input that spans the domain, with a size other than 1 at `from_end` if that is given.
  std::optional<Place> source_of_domain(size_t from_end) const {
    std::optional<Place> source;
    scope_.for_each_input([&](const ArgSchema& input, Place place) {
      const Dims& shape = scope_.shape_at(place);
      if (source || input.along) return;
      if (from_end == 0 ? shape == result_.domain
                        : from_end <= shape.size() && !is_one(shape[shape.size() - from_end])) {
        source = place;
      }
    });
    return source;
  }

  std::string describe_domain() const {
    const auto source = source_of_domain(0);
    return fmt::format("{}, shape {}", source ? scope_.label_at(*source) : "the broadcast inputs",
                       shape_text(result_.domain));
  }

  void broadcast_with(Place place) {
    const Dims& shape = scope_.shape_at(place);
    Dims& domain = result_.domain;
    if (shape.size() > domain.size()) {
      domain.insert(domain.begin(), shape.size() - domain.size(), Dim(int64_t{1}));
    }
    for (size_t from_end = 1; from_end <= shape.size(); ++from_end) {
      const Dim& size = shape[shape.size() - from_end];
      Dim& common = domain[domain.size() - from_end];
      if (is_one(size)) continue;
      if (is_one(common)) {
        common = size;
      } else if (size != common) {
        const Place other = source_of_domain(from_end).value_or(place);
        scope_.refuse_shape(
            place, fmt::format("one that broadcasts with {} (the shape of {})",
                               shape_text(scope_.shape_at(other)), scope_.label_at(other)));
      }
    }
  }

  void find_domain() {
    std::optional<Place> first;
    scope_.for_each_input([&](const ArgSchema& input, Place place) {
      if (input.along || (scope_.type_at(place).weak && !input.variadic)) return;
      if (!first) {
        first = place;
        result_.domain = scope_.shape_at(place);
      } else if (op_.broadcast) {
        broadcast_with(place);
      } else if (scope_.shape_at(place) != result_.domain) {
        refuse_unlike(place, *first);
      }
    });
  }

  size_t axis_of_domain(const Expression& source, const Dim& given, int64_t rank) const {
    const int64_t axis = concrete(given);
    if (axis < -rank || axis >= rank) {
      scope_.refuse(source, fmt::format("axis {} is out of range for {}", axis, describe_domain()));
    }
    return axis < 0 ? axis + rank : axis;
  }

  void place_along(const Expression& along, Place place) {
    const size_t axis = axis_of_domain(along, scope_.integer_of(along), result_.domain.size());
    const Dims& shape = scope_.shape_at(place);
    if (shape.size() != 1 || shape[0] != result_.domain[axis]) {
      scope_.refuse_shape(place, fmt::format("[{}] (axis {} of {})", dim_text(result_.domain[axis]),
                                             axis, describe_domain()));
    }
    result_.along[place.input] = int(axis);
  }

  Dims reduced_shape() {
    const ReduceSchema& reduce = op_.reduce;
    const size_t rank = result_.domain.size();
    const bool names_kept_axes = reduce.keep_axes.has_value();
    const auto& named = names_kept_axes ? reduce.keep_axes : reduce.axes;
    result_.reduced.assign(rank, true);
    if (named) {
      const Dims axes = scope_.integers_of(*named);
      result_.reduced.assign(rank, names_kept_axes || axes.empty());
      for (const Dim& given : axes) {
        // A 0-d input accepts the axes of a 1-d one.
        const size_t axis = axis_of_domain(*named, given, std::max<int64_t>(int64_t(rank), 1));
        if (axis < rank) result_.reduced[axis] = !names_kept_axes;
      }
    }
    const bool keep_dims =
        reduce.keep_dims && arithmetic::is_true(scope_.value_of(*reduce.keep_dims));
    Dims shape;
    for (size_t axis = 0; axis < rank; ++axis) {
      if (!result_.reduced[axis]) {
        shape.push_back(result_.domain[axis]);
      } else if (keep_dims) {
        shape.push_back(Dim(int64_t{1}));
      }
    }
    return shape;
  }

  void infer_elementwise() {
    find_domain();
    check_limits(op_.outputs[0], result_.domain);
    result_.along.assign(op_.inputs.size(), -1);
    scope_.for_each_input([&](const ArgSchema& input, Place place) {
      if (input.along) place_along(*input.along, place);
    });
    for (size_t output = 0; output < op_.outputs.size(); ++output) {
      result_.outputs.emplace_back(1)[0] =
          op_.pattern == Pattern::reduction ? reduced_shape() : result_.domain;
    }
  }

  const OpSchema& op_;
  InferredShapes<Dim> result_;
  std::vector<Place> origins_;  // per symbol: the tensor that bound it
  ShapeScope<Dim> scope_;
};

}  // namespace inference

template <class Dim>
InferredShapes<Dim> infer_shapes(const OpSchema& op, const PerArgument<InputType>& types,
                                 const PerArgument<std::vector<Dim>>& shapes,
                                 std::span<const AttrValue> attrs) {
  return inference::ShapeInference<Dim>(op, types, shapes, attrs).run();
}

extern template InferredShapes<int64_t> infer_shapes(const OpSchema&, const PerArgument<InputType>&,
                                                     const PerArgument<Shape>&,
                                                     std::span<const AttrValue>);

}  // namespace opdock
