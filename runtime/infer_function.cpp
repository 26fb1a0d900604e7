#include "runtime/infer_function.hpp"

#include <algorithm>

#include "runtime/call_records.hpp"
#include "runtime/layout.hpp"
#include "schema/fail.hpp"

namespace opdock {
namespace {

class InferServices final : public BasicServices {
 public:
  explicit InferServices(CheckedCall& call) : BasicServices(call.shapes.symbols), call_(call) {
    shape_.device = call.device;
    shape_.input_count = call.inputs.size();
    for (size_t input = 0; input < call.inputs.size(); ++input) {
      std::vector<std::optional<OpdockTensor>> argument;
      for (const Tensor& tensor : call.inputs[input]) {
        argument.emplace_back(
            describe(call.input_dtype(input), tensor.shape(), tensor.strides(), call.device));
      }
      shape_.add_argument(argument);
    }
    places_.resize(shape_.tensors.size());
    for (size_t output = 0; output < call.shapes.outputs.size(); ++output) {
      const size_t count = call.shapes.outputs[output].size();
      call.views.emplace_back(count);
      shape_.add_argument(std::vector<std::optional<OpdockTensor>>(
          count, describe(call.output_dtype(output), {}, {}, call.device)));
      for (size_t item = 0; item < count; ++item) places_.emplace_back(output, item);
    }
  }

  void run() {
    CallRecords records(shape_, call_.attrs.bound()->pointers, *this);
    records_ = &records;
    if (const OpdockStatus status = call_.op->infer(&records.call())) {
      throw_plugin_error(status, call_.schema().name);
    }
  }

  void set_layout(const OpdockTensor* tensor, std::span<const int64_t> shape,
                  const int64_t* strides, int64_t offset) override {
    const auto [output, item] = places_[records_->index_of_output(tensor)];
    // -1 leaves a size to the kernel, which a view does not have.
    Shape known = to_shape(shape);
    const bool is_view = call_.schema().outputs[output].view_of >= 0;
    if (!is_view) std::replace(known.begin(), known.end(), int64_t{-1}, int64_t{1});
    checked_element_count(known, call_.output_dtype(output));
    call_.shapes.outputs[output][item] = to_shape(shape);
    if (is_view && (strides || offset != 0)) {
      call_.views[output][item] = {
          strides ? Shape(strides, strides + shape.size()) : row_major_strides(shape), offset};
    }
  }

 private:
  CheckedCall& call_;
  CallShape shape_;
  std::vector<std::pair<size_t, size_t>> places_;  // per tensor: its output, and its place there
  CallRecords* records_ = nullptr;
};

}  // namespace

void run_infer_function(CheckedCall& call) {
  InferServices(call).run();
  const OpSchema& schema = call.schema();
  for (size_t output = 0; output < schema.outputs.size(); ++output) {
    for (const std::optional<Shape>& shape : call.shapes.outputs[output]) {
      if (!shape) {
        fail(ErrorKind::runtime, "{}: {} set no shape for {}", schema.name, schema.infer,
             schema.outputs[output].name);
      }
    }
  }
}

}  // namespace opdock
