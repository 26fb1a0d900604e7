/* For scenarios in C99, which return 0, or the line of the expectation that failed. */
#ifndef OPDOCK_TESTS_C_API_SUPPORT_H
#define OPDOCK_TESTS_C_API_SUPPORT_H

#include <opdock/c_api.h>
#include <string.h>

#define EXPECT(condition) \
  if (!(condition)) return __LINE__
#define OK(call) EXPECT((call) == OPDOCK_OK)
#define FAILS(call, status, text) EXPECT((call) == (status) && strstr(opdock_error_text(), text))

static const OpdockDevice cpu = {OPDOCK_DEVICE_CPU, 0};
static const int64_t three[] = {3};

static inline OpdockTensor floats(float* data, int32_t rank, const int64_t* shape) {
  const OpdockTensor view = {data, cpu, rank, {OPDOCK_CODE_FLOAT, 32, 1}, shape};
  return view;
}

static inline OpdockTensorHandle vector(float a, float b, float c) {
  float values[] = {a, b, c};
  const OpdockTensor type = floats(values, 1, three);
  OpdockTensorHandle tensor = NULL;
  opdock_tensor_from_host(&type, &tensor);
  return tensor;
}

/* Releases the tensor. */
static inline int holds(OpdockTensorHandle tensor, float a, float b, float c) {
  float values[3];
  const OpdockStatus status = opdock_tensor_copy_to_host(tensor, values, sizeof values);
  opdock_tensor_release(tensor);
  return status == OPDOCK_OK && values[0] == a && values[1] == b && values[2] == c;
}

static inline OpdockInvocation invocation_of(const char* name, const OpdockTensorHandle* inputs,
                                             int64_t count) {
  OpdockInvocation invocation = {sizeof invocation, NULL, inputs, count};
  opdock_find_op(name, &invocation.op);
  return invocation;
}

#endif
