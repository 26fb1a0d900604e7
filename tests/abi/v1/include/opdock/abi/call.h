/* What one call hands to a kernel. All of it is read-only, and valid until the kernel returns. */
#ifndef OPDOCK_ABI_CALL_H
#define OPDOCK_ABI_CALL_H

#include "tensor.h"

/* One attribute, already checked against the schema. Its type there picks the fields. */
typedef struct OpdockAttr {
  uint64_t struct_size;
  int64_t integer;  /* int; bool as 0 or 1; dtype as code | bits << 8 */
  double real;      /* float */
  const void* data; /* string: UTF-8, terminated; int[]: int64_t; float[]: double */
  int64_t count;    /* the bytes or elements at `data`, without the terminator */
} OpdockAttr;

/* One argument of the schema: a tensor, the tensors of a variadic argument, or, with a count of 0,
 * an absent optional input or a gradient that nobody needs. Within a list, a gradient that nobody
 * needs is a null pointer. */
typedef struct OpdockArgument {
  uint64_t struct_size;
  int64_t count;
  const OpdockTensor* const* tensors;
} OpdockArgument;

typedef struct OpdockCall {
  uint64_t struct_size;
  OpdockDevice device; /* current on this thread */
  void* stream;        /* the cudaStream_t or aclrtStream to queue work on; null on the CPU */
  void* state;         /* from OpdockKernel.create_state, or null */

  /* Forward: the inputs. Backward: the saved tensors, then a cotangent per differentiable output.
   */
  int64_t input_count;
  const OpdockArgument* const* inputs;

  /* Forward: the outputs. Backward: the gradients. Their memory is uninitialised. An output with a
   * "?" size has -1 there, and no memory before OpdockHost.allocate_output. */
  int64_t output_count;
  const OpdockArgument* const* outputs;

  /* Every attribute of the op, in schema order. */
  int64_t attr_count;
  const OpdockAttr* const* attrs;

  void* runtime; /* private to the runtime */
} OpdockCall;

#endif
