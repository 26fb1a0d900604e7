// Compiles only if hosts/xla/abi.hpp agrees with jaxlib's header.
#include <xla/ffi/api/c_api.h>

#include "hosts/xla/abi.hpp"
#include "tests/hosts/abi_check.hpp"

namespace opdock::xla {

static_assert(metadata_extension == XLA_FFI_Extension_Metadata);
static_assert(invalid_argument == XLA_FFI_Error_Code_INVALID_ARGUMENT);
static_assert(resource_exhausted == XLA_FFI_Error_Code_RESOURCE_EXHAUSTED);
static_assert(internal == XLA_FFI_Error_Code_INTERNAL);
static_assert(has_codes(dtype_codes,
                        {XLA_FFI_DataType_PRED, XLA_FFI_DataType_S8, XLA_FFI_DataType_S16,
                         XLA_FFI_DataType_S32, XLA_FFI_DataType_S64, XLA_FFI_DataType_U8,
                         XLA_FFI_DataType_F16, XLA_FFI_DataType_BF16, XLA_FFI_DataType_F32,
                         XLA_FFI_DataType_F64}));

SAME_FIELD(Extension, type, XLA_FFI_Extension_Base, type);
SAME_FIELD(Version, major, XLA_FFI_Api_Version, major_version);
SAME_FIELD(Version, minor, XLA_FFI_Api_Version, minor_version);
SAME_FIELD(Metadata, version, XLA_FFI_Metadata, api_version);
SAME_FIELD(Metadata, traits, XLA_FFI_Metadata, traits);
SAME_FIELD(MetadataExtension, metadata, XLA_FFI_Metadata_Extension, metadata);
SAME_FIELD(Buffer, dtype, XLA_FFI_Buffer, dtype);
SAME_FIELD(Buffer, data, XLA_FFI_Buffer, data);
SAME_FIELD(Buffer, rank, XLA_FFI_Buffer, rank);
SAME_FIELD(Buffer, dims, XLA_FFI_Buffer, dims);
SAME_FIELD(Buffers, count, XLA_FFI_Args, size);
SAME_FIELD(Buffers, buffers, XLA_FFI_Args, args);
SAME_FIELD(Buffers, count, XLA_FFI_Rets, size);
SAME_FIELD(Buffers, buffers, XLA_FFI_Rets, rets);
SAME_FIELD(Scalar, value, XLA_FFI_Scalar, value);
SAME_FIELD(Attributes, values, XLA_FFI_Attrs, attrs);
SAME_FIELD(NewFailure, message, XLA_FFI_Error_Create_Args, message);
SAME_FIELD(NewFailure, code, XLA_FFI_Error_Create_Args, errc);
SAME_FIELD(Query<void*>, context, XLA_FFI_Stream_Get_Args, ctx);
SAME_FIELD(Query<void*>, answer, XLA_FFI_Stream_Get_Args, stream);
SAME_FIELD(Query<int32_t>, context, XLA_FFI_DeviceOrdinal_Get_Args, ctx);
SAME_FIELD(Query<int32_t>, answer, XLA_FFI_DeviceOrdinal_Get_Args, device_ordinal);
SAME_FIELD(Api, create_failure, XLA_FFI_Api, XLA_FFI_Error_Create);
SAME_FIELD(Api, get_stream, XLA_FFI_Api, XLA_FFI_Stream_Get);
SAME_FIELD(Api, get_device_ordinal, XLA_FFI_Api, XLA_FFI_DeviceOrdinal_Get);
SAME_FIELD(CallFrame, extensions, XLA_FFI_CallFrame, extension_start);
SAME_FIELD(CallFrame, api, XLA_FFI_CallFrame, api);
SAME_FIELD(CallFrame, context, XLA_FFI_CallFrame, ctx);
SAME_FIELD(CallFrame, inputs, XLA_FFI_CallFrame, args);
SAME_FIELD(CallFrame, outputs, XLA_FFI_CallFrame, rets);
SAME_FIELD(CallFrame, attributes, XLA_FFI_CallFrame, attrs);

}  // namespace opdock::xla
