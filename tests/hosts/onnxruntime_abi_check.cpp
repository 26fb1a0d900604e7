// Compiles only if hosts/onnxruntime/abi.hpp agrees with ONNX Runtime's header.
#include <onnxruntime_c_api.h>

#include "hosts/onnxruntime/abi.hpp"
#include "tests/hosts/abi_check.hpp"

namespace opdock::ort {

#define SAME_FUNCTION(name, place, signature)                      \
  static_assert(offsetof(OrtApi, name) == (place) * sizeof(Api) && \
                is_alike<std::add_pointer_t<signature>, decltype(OrtApi::name)>);
OPDOCK_ORT_FUNCTIONS(SAME_FUNCTION)

#define ELEMENT(name) ONNX_TENSOR_ELEMENT_DATA_TYPE_##name
static_assert(any_dtype == ELEMENT(UNDEFINED));
static_assert(has_codes(dtype_codes, {ELEMENT(BOOL), ELEMENT(INT8), ELEMENT(INT16), ELEMENT(INT32),
                                      ELEMENT(INT64), ELEMENT(UINT8), ELEMENT(FLOAT16),
                                      ELEMENT(BFLOAT16), ELEMENT(FLOAT), ELEMENT(DOUBLE)}));
static_assert(failed == ORT_FAIL && invalid_argument == ORT_INVALID_ARGUMENT);
static_assert(has_codes<3>({required, optional, variadic},
                           {INPUT_OUTPUT_REQUIRED, INPUT_OUTPUT_OPTIONAL, INPUT_OUTPUT_VARIADIC}));
static_assert(has_codes<5>({integer, integers, real, reals, text},
                           {ORT_OP_ATTR_INT, ORT_OP_ATTR_INTS, ORT_OP_ATTR_FLOAT,
                            ORT_OP_ATTR_FLOATS, ORT_OP_ATTR_STRING}));
static_assert(OrtMemTypeDefault == 0);

SAME_FIELD(ApiBase, get_api, OrtApiBase, GetApi);
SAME_FIELD(CustomOp, version, OrtCustomOp, version);
SAME_FIELD(CustomOp, name, OrtCustomOp, GetName);
SAME_FIELD(CustomOp, provider, OrtCustomOp, GetExecutionProviderType);
SAME_FIELD(CustomOp, input_dtype, OrtCustomOp, GetInputType);
SAME_FIELD(CustomOp, input_count, OrtCustomOp, GetInputTypeCount);
SAME_FIELD(CustomOp, output_dtype, OrtCustomOp, GetOutputType);
SAME_FIELD(CustomOp, output_count, OrtCustomOp, GetOutputTypeCount);
SAME_FIELD(CustomOp, destroy, OrtCustomOp, KernelDestroy);
SAME_FIELD(CustomOp, input_presence, OrtCustomOp, GetInputCharacteristic);
SAME_FIELD(CustomOp, output_presence, OrtCustomOp, GetOutputCharacteristic);
SAME_FIELD(CustomOp, input_memory, OrtCustomOp, GetInputMemoryType);
SAME_FIELD(CustomOp, fewest_inputs, OrtCustomOp, GetVariadicInputMinArity);
SAME_FIELD(CustomOp, inputs_are_alike, OrtCustomOp, GetVariadicInputHomogeneity);
SAME_FIELD(CustomOp, fewest_outputs, OrtCustomOp, GetVariadicOutputMinArity);
SAME_FIELD(CustomOp, outputs_are_alike, OrtCustomOp, GetVariadicOutputHomogeneity);
SAME_FIELD(CustomOp, create, OrtCustomOp, CreateKernelV2);
SAME_FIELD(CustomOp, compute, OrtCustomOp, KernelComputeV2);
SAME_FIELD(CustomOp, infer, OrtCustomOp, InferOutputShapeFn);
SAME_FIELD(CustomOp, first_opset, OrtCustomOp, GetStartVersion);
SAME_FIELD(CustomOp, last_opset, OrtCustomOp, GetEndVersion);

}  // namespace opdock::ort
