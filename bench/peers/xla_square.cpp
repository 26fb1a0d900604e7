// CusSquare and its gradient as XLA FFI handlers.
#include "xla/ffi/api/ffi.h"

namespace ffi = xla::ffi;

using Floats = ffi::Buffer<ffi::F32>;

static ffi::Error square(Floats x, ffi::Result<Floats> y) {
  const float* in = x.typed_data();
  float* out = y->typed_data();
  for (size_t index = 0, count = x.element_count(); index < count; ++index)
    out[index] = in[index] * in[index];
  return ffi::Error::Success();
}

static ffi::Error square_grad(Floats x, Floats dy, ffi::Result<Floats> dx) {
  const float* in = x.typed_data();
  const float* cotangent = dy.typed_data();
  float* out = dx->typed_data();
  for (size_t index = 0, count = x.element_count(); index < count; ++index)
    out[index] = 2 * in[index] * cotangent[index];
  return ffi::Error::Success();
}

XLA_FFI_DEFINE_HANDLER_SYMBOL(Square, square, ffi::Ffi::Bind().Arg<Floats>().Ret<Floats>());
XLA_FFI_DEFINE_HANDLER_SYMBOL(SquareGrad, square_grad,
                              ffi::Ffi::Bind().Arg<Floats>().Arg<Floats>().Ret<Floats>());
