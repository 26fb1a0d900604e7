// Compiles only if the declarations of the SDK, the back end and the stand-in agree with CANN's.
#include <acl/acl.h>
#include <aclnn/acl_meta.h>
#include <aclnnop/aclnn_abs.h>
#include <aclnnop/aclnn_add.h>
#include <aclnnop/aclnn_amax.h>
#include <aclnnop/aclnn_cast.h>
#include <aclnnop/aclnn_copy.h>
#include <aclnnop/aclnn_div.h>
#include <aclnnop/aclnn_eq_tensor.h>
#include <aclnnop/aclnn_erfc.h>
#include <aclnnop/aclnn_exp.h>
#include <aclnnop/aclnn_expand.h>
#include <aclnnop/aclnn_fill_scalar.h>
#include <aclnnop/aclnn_flip.h>
#include <aclnnop/aclnn_ge_tensor.h>
#include <aclnnop/aclnn_gt_tensor.h>
#include <aclnnop/aclnn_le_tensor.h>
#include <aclnnop/aclnn_log.h>
#include <aclnnop/aclnn_lt_tensor.h>
#include <aclnnop/aclnn_masked_scatter.h>
#include <aclnnop/aclnn_masked_select.h>
#include <aclnnop/aclnn_maximum.h>
#include <aclnnop/aclnn_mean.h>
#include <aclnnop/aclnn_minimum.h>
#include <aclnnop/aclnn_mul.h>
#include <aclnnop/aclnn_ne_tensor.h>
#include <aclnnop/aclnn_neg.h>
#include <aclnnop/aclnn_reduce_sum.h>
#include <aclnnop/aclnn_rsqrt.h>
#include <aclnnop/aclnn_s_where.h>
#include <aclnnop/aclnn_sigmoid.h>
#include <aclnnop/aclnn_sigmoid_backward.h>
#include <aclnnop/aclnn_sign.h>
#include <aclnnop/aclnn_sqrt.h>
#include <aclnnop/aclnn_sub.h>
#include <aclnnop/aclnn_sum.h>
#include <aclnnop/aclnn_tanh.h>
#include <aclnnop/aclnn_tanh_backward.h>
#include <aclnnop/aclnn_zero.h>

#include <opdock/ascend/acl.hpp>

#include <type_traits>

#define STAND_IN_LINKAGE "C++"
#include "runtime/ascend/api.hpp"
#include "tests/ascend_stand_in/api.hpp"

namespace acl = opdock::ascend::acl;
using opdock::ascend::DataType;

/// A type with each enum replaced by its size, and without the `const` behind its pointers.
template <class T, class = void>
struct Shape {
  using type = T;
};
template <class T>
struct Shape<T, std::enable_if_t<std::is_enum_v<T>>> {
  using type = std::integral_constant<size_t, sizeof(T)>;
};
template <class T>
struct Shape<T*> {
  using type = typename Shape<std::remove_const_t<T>>::type*;
};
template <class Result, class... Parameters>
struct Shape<Result(Parameters...)> {
  using type = typename Shape<Result>::type(typename Shape<Parameters>::type...);
};

#define SAME_TYPE(theirs, ...)                                                             \
  static_assert(std::is_same_v<Shape<decltype(::theirs)>::type, Shape<__VA_ARGS__>::type>, \
                #theirs " is declared differently");
#define SAME_VALUE(theirs, ours) static_assert(int64_t{theirs} == static_cast<int64_t>(ours));

// The SDK.
SAME_TYPE(aclCreateTensor, acl::CreateTensor)
SAME_TYPE(aclCreateScalar, acl::CreateScalar)
SAME_TYPE(aclCreateIntArray, acl::CreateIntArray)
SAME_TYPE(aclCreateFloatArray, acl::CreateFloatArray)
SAME_TYPE(aclCreateTensorList, acl::CreateTensorList)
SAME_TYPE(aclDestroyTensor, acl::Destroy<aclTensor>)
SAME_TYPE(aclDestroyScalar, acl::Destroy<aclScalar>)
SAME_TYPE(aclDestroyIntArray, acl::Destroy<aclIntArray>)
SAME_TYPE(aclDestroyFloatArray, acl::Destroy<aclFloatArray>)
SAME_TYPE(aclDestroyTensorList, acl::Destroy<aclTensorList>)
SAME_TYPE(aclDestroyAclOpExecutor, acl::DestroyExecutor)
SAME_TYPE(aclGetRecentErrMsg, acl::GetRecentErrMsg)
SAME_TYPE(aclnnMulGetWorkspaceSize, acl::FirstPhase<aclTensor*, aclTensor*, aclTensor*>)
SAME_TYPE(aclnnMul, acl::SecondPhase)
SAME_VALUE(ACL_FORMAT_ND, acl::Format::nd)
static_assert(acl::kind_of(ACL_ERROR_BAD_ALLOC) == OPDOCK_OUT_OF_MEMORY);
static_assert(acl::kind_of(ACL_ERROR_RT_MEMORY_ALLOCATION) == OPDOCK_OUT_OF_MEMORY);

#define SAME_DATA_TYPE(theirs, name) \
  SAME_VALUE(theirs, DataType::name) SAME_VALUE(theirs, stand_in::name)
SAME_DATA_TYPE(ACL_FLOAT, float32)
SAME_DATA_TYPE(ACL_FLOAT16, float16)
SAME_DATA_TYPE(ACL_BF16, bfloat16)
SAME_DATA_TYPE(ACL_DOUBLE, float64)
SAME_DATA_TYPE(ACL_INT8, int8)
SAME_DATA_TYPE(ACL_UINT8, uint8)
SAME_DATA_TYPE(ACL_INT16, int16)
SAME_DATA_TYPE(ACL_INT32, int32)
SAME_DATA_TYPE(ACL_INT64, int64)
SAME_VALUE(ACL_BOOL, DataType::bool_)

// The back end.
namespace opdock::ascend::acl {
OPDOCK_ACL_FUNCTIONS(SAME_TYPE)
SAME_VALUE(ACL_ERROR_REPEAT_INITIALIZE, repeated_init)
SAME_VALUE(ACL_ERROR_COMPILING_STUB_MODE, stub_library)
SAME_VALUE(ACL_EVENT_SYNC, event_orders_streams)
SAME_VALUE(ACL_MEM_MALLOC_HUGE_FIRST, AllocationPolicy::huge_first)
SAME_VALUE(ACL_HBM_MEM, MemoryKind::high_bandwidth)
SAME_VALUE(ACL_MEMCPY_HOST_TO_DEVICE, CopyKind::host_to_device)
SAME_VALUE(ACL_MEMCPY_DEVICE_TO_HOST, CopyKind::device_to_host)
}  // namespace opdock::ascend::acl

// The stand-in. The kernels name their operators in strings, so it is what checks their arguments.
#define SAME_FUNCTION(result, name, ...) SAME_TYPE(name, decltype(stand_in::name))
#define SAME_OPERATOR(name, ...) SAME_FUNCTION(, name) SAME_FUNCTION(, name##GetWorkspaceSize)
STAND_IN_FUNCTIONS(SAME_FUNCTION)
STAND_IN_OPERATORS(SAME_OPERATOR)
SAME_VALUE(ACL_BOOL, stand_in::boolean)
SAME_VALUE(ACL_STREAM_STATUS_COMPLETE, stand_in::stream_complete)
SAME_VALUE(ACL_EVENT_RECORDED_STATUS_COMPLETE, stand_in::event_complete)
SAME_VALUE(ACL_MEMCPY_DEVICE_TO_DEVICE, stand_in::device_to_device)
SAME_VALUE(ACL_ERROR_REPEAT_FINALIZE, stand_in::repeated_finalize)
SAME_VALUE(ACL_ERROR_RT_CONTEXT_NULL, stand_in::no_context)
SAME_VALUE(ACL_ERROR_RT_STREAM_CONTEXT, stand_in::stream_of_other_context)
SAME_VALUE(ACL_ERROR_RT_AICORE_EXCEPTION, stand_in::core_exception)

#if __has_include(<aclnnop/aclnn_rms_norm.h>)
#include <aclnnop/aclnn_rms_norm.h>
#include <aclnnop/aclnn_rms_norm_grad.h>
STAND_IN_GENERATED_OPERATORS(SAME_OPERATOR)
#endif

#if __has_include(<aclnnop/aclnn_add_n.h>)  // 9.x
#include <aclnnop/aclnn_add_n.h>
#include <aclnnop/aclnn_square.h>
STAND_IN_OPERATORS_SINCE_9(SAME_OPERATOR)
SAME_TYPE(aclFinalizeReference, acl::FinalizeReference)
#endif
