// How the CPU and CUDA kernels see their tensors.
#pragma once

#include <opdock/kernel.hpp>

namespace nn {

using opdock::Acc, opdock::Context, opdock::In, opdock::InOut, opdock::List, opdock::Out;

OPDOCK_HOST_DEVICE inline int64_t divide_up(int64_t count, int64_t size) {
  return (count + size - 1) / size;
}

/// A tensor as [outer, length, inner] around one axis.
struct AroundAxis {
  int64_t outer = 1, length = 1, inner = 1;

  AroundAxis(opdock::Span<int64_t> shape, int64_t axis) {
    if (axis < 0) axis += shape.size();
    for (int64_t each = 0; each < shape.size(); ++each) {
      (each < axis ? outer : each == axis ? length : inner) *= shape[each];
    }
  }
};

/// The arrays of a normalisation over rows. RmsNorm is LayerNorm with no `mean` and no `bias`.
template <class T>
struct NormForward {
  int64_t rows, width;
  const T *x, *weight, *bias;  // weight and bias may be null
  T* y;
  Acc<T>*mean, *rstd;
  Acc<T> eps;
};

template <class T>
struct NormBackward {
  int64_t rows, width;
  const T *x, *weight, *dy;
  const Acc<T>*mean, *rstd;
  T *dx, *dweight, *dbias;  // null where not needed
};

}  // namespace nn
