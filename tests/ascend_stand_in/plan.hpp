// The two phases of an operator: a Plan checks the arguments, and `launch` queues its work.
#pragma once

#include "descriptors.hpp"

namespace stand_in {

using Numbers = std::vector<Number>;

/// A checked tensor argument.
struct View {
  Dims dims, strides;
  DataType type = float32;
  Range range;  // from the first element to the last; no allocation when there is none

  /// The elements in row-major order, broadcast to `shape`.
  Numbers read(const Dims& shape) const;
  Numbers read() const { return read(dims); }

  /// Takes one value of dtype `from` per element, and converts it.
  void write(const Numbers& values, DataType from) const;

  /// Takes the elements of a view of the same dtype, bit for bit.
  void copy(const View& source) const;
};

/// The offset in elements of each position of `dims`, in row-major order.
Dims offsets_of(const Dims& dims, const Dims& strides);
std::string to_string(const Dims& dims);

class Plan : public Descriptor {
 public:
  View input(const aclTensor* tensor, DataTypes allowed, size_t least_rank = 0);
  View output(const aclTensor* tensor, DataTypes allowed, size_t least_rank = 0);
  std::vector<View> inputs(const aclTensorList* list, DataTypes allowed, size_t least_rank = 0);

  template <class T>
  T argument(Handle handle) {
    descriptors_.push_back(handle);
    return live_descriptor<T>(handle);
  }

  void queue(void* workspace, uint64_t size, Handle stream) const;
  void check_overlaps() const;
  uint64_t workspace_size() const;

  std::string name;
  std::function<void()> work;
  bool needs_workspace = false;
  bool repeatable = false;

 private:
  View checked_view(const aclTensor* tensor, DataTypes allowed, size_t least_rank, bool written);

  std::vector<Handle> descriptors_;
  std::vector<View> views_;
};

Status first_phase(const char* name, uint64_t* workspace_size, aclOpExecutor** executor,
                   const std::function<void(Plan&)>& describe);
Status second_phase(const char* name, void* workspace, uint64_t size, aclOpExecutor* executor,
                    Handle stream);

/// Fails unless the shapes broadcast, within the limits of their dtypes.
Dims broadcast_shape(const std::vector<View>& views);

/// Shapes [] and [1] count as the same.
void require_shape(const View& view, const Dims& shape);

/// One flag per axis. Fails for an axis that is out of range or repeated.
std::vector<bool> axis_flags(const Dims& axes, size_t rank);

/// Gives a result from one element of each input. `type` is the dtype that it computes in.
using ElementFunction = std::function<Number(DataType type, const Number* inputs)>;

/// Broadcasts the inputs, converts them to `type`, and converts the results to the output's dtype.
void plan_map(Plan& plan, const std::vector<View>& inputs, const View& output, DataType type,
              const ElementFunction& function);

/// As plan_map, and refuses a result that would lose its kind, such as a float stored as integer.
void plan_arithmetic(Plan& plan, const std::vector<View>& inputs, const View& output, DataType type,
                     const ElementFunction& function);

/// A function of floats, whose other inputs become float32.
void plan_real_function(Plan& plan, Input x, DataTypes allowed, Output y, DataTypes results,
                        double (*function)(double), size_t least_rank = 0);

/// The sum of the tensors, rounded after each step.
void plan_sum_of(Plan& plan, const std::vector<View>& inputs, const View& output);

Number add(DataType type, Number a, Number b);
Number multiply(DataType type, Number a, Number b);

}  // namespace stand_in

/// Defines both phases. The block that follows is the first, and fills in `plan`.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define STAND_IN_UNPACK(...) __VA_ARGS__
#define STAND_IN_OPERATOR(name, parameters, arguments)                                           \
  static void plan_##name(Plan& plan, STAND_IN_UNPACK parameters);                               \
  Status name##GetWorkspaceSize(STAND_IN_UNPACK parameters, uint64_t* workspace_size,            \
                                aclOpExecutor** executor) {                                      \
    return first_phase(#name, workspace_size, executor,                                          \
                       [&](Plan& plan) { plan_##name(plan, STAND_IN_UNPACK arguments); });       \
  }                                                                                              \
  Status name(void* workspace, uint64_t workspace_size, aclOpExecutor* executor, void* stream) { \
    return second_phase(#name, workspace, workspace_size, executor, stream);                     \
  }                                                                                              \
  static void plan_##name(Plan& plan, STAND_IN_UNPACK parameters)
// NOLINTEND(bugprone-macro-parentheses)

#define STAND_IN_UNARY(name) STAND_IN_OPERATOR(name, (Input x, Output y), (x, y))
#define STAND_IN_BINARY(name) STAND_IN_OPERATOR(name, (Input a, Input b, Output y), (a, b, y))
