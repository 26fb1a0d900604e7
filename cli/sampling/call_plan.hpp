// Finds shapes and attributes that an op accepts, from its schema alone.
#pragma once

#include <opdock/call.hpp>

#include "cli/sampling/random.hpp"
#include "schema/infer.hpp"

namespace opdock::cli {

/// The kind of call that is wanted. Sizes are changed where the op's conditions ask for it.
struct Profile {
  int rank = 1;               // of a `*` symbol, and of an input without a shape rule
  Shape sizes = {1};          // to choose from
  int64_t special_size = -1;  // unless negative, that of the axis or symbol number `special_place`
  int special_place = 0;
  bool varies = false;  // attributes may leave their defaults, inputs may broadcast or be absent
};

struct CallPlan {
  std::vector<DType> types;
  std::vector<AttrValue> attrs;
  PerArgument<Shape> shapes;
  std::vector<TensorType> outputs;

  /// Of all inputs and outputs.
  int64_t element_count() const;
};

Attrs bind_attrs(const Op& op, std::span<const AttrValue> values);

/// Fills in `plan.outputs`, or throws the op's refusal.
void infer_outputs(const Op& op, CallPlan& plan);

class CallPlanner {
 public:
  CallPlanner(const Op& op, std::vector<DType> types, std::vector<NamedAttr> fixed_attrs = {});

  std::optional<CallPlan> draw(const Profile& profile, Random& random);

  /// Why the op refused the first call that it refused.
  const std::optional<Error>& refusal() const { return refusal_; }

 private:
  class Attempt;

  const Op& op_;
  std::vector<DType> types_;
  std::vector<NamedAttr> fixed_attrs_;
  Shape notable_sizes_;  // small powers of two, and the numbers that the schema mentions
  std::optional<Error> refusal_;
};

/// Every choice of a dtype per type variable, those with float32 first.
std::vector<std::vector<DType>> all_type_choices(const OpSchema& op);

}  // namespace opdock::cli
