/* Tensors as kernels see them. The layout is DLTensor's, and is frozen. */
#ifndef OPDOCK_ABI_TENSOR_H
#define OPDOCK_ABI_TENSOR_H

#include "base.h"

#define OPDOCK_MAX_RANK 16

enum { OPDOCK_DEVICE_CPU = 1, OPDOCK_DEVICE_CUDA = 2, OPDOCK_DEVICE_ASCEND = 21 };

typedef struct OpdockDevice {
  int32_t type;
  int32_t index;
} OpdockDevice;

enum {
  OPDOCK_CODE_INT = 0,
  OPDOCK_CODE_UINT = 1,
  OPDOCK_CODE_FLOAT = 2,
  OPDOCK_CODE_BFLOAT = 4,
  OPDOCK_CODE_BOOL = 6
};

typedef struct OpdockDType {
  uint8_t code;
  uint8_t bits;
  uint16_t lanes; /* always 1 */
} OpdockDType;

typedef struct OpdockTensor {
  void* data; /* the first element, aligned to the element's size; may be null when empty */
  OpdockDevice device;
  int32_t rank;
  OpdockDType dtype;
  const int64_t* shape;
  const int64_t* strides; /* in elements; row-major for a kernel, arbitrary for `infer` */
  uint64_t byte_offset;   /* always 0 */
} OpdockTensor;

#endif
