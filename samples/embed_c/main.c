/* Runs an op on the program's own memory, then asks for its gradient. */
#include <opdock/c_api.h>

#include <stdio.h>
#include <stdlib.h>

static void check(OpdockStatus status) {
  if (status == OPDOCK_OK) return;
  fprintf(stderr, "%s\n", opdock_error_text());
  exit(1);
}

/* Makes no copy, so `values` must outlive the tensor. */
static OpdockTensorHandle borrow(float* values, int32_t rank, const int64_t* shape) {
  const OpdockTensor view = {.data = values,
                             .device = {OPDOCK_DEVICE_CPU, 0},
                             .rank = rank,
                             .dtype = {OPDOCK_CODE_FLOAT, 32, 1},
                             .shape = shape};
  OpdockTensorHandle tensor = NULL;
  check(opdock_tensor_borrow(&view, /*read_only=*/0, NULL, NULL, &tensor));
  return tensor;
}

static void print(const char* label, const float* values, int count) {
  printf("%s:", label);
  for (int at = 0; at < count; ++at) printf(" %g", values[at]);
  printf("\n");
}

int main(void) {
  float rows[] = {1, 2, 3, 4, 10, 20, 30, 40}, means[2], weights[] = {1, 8}, gradient[8];
  const int64_t shape[] = {2, 4}, last_axis = -1;
  OpdockTensorHandle x = borrow(rows, 2, shape), y = borrow(means, 1, shape);
  OpdockTensorHandle dy = borrow(weights, 1, shape), dx = NULL;

  /* opdock_load(path, NULL) would add a plugin of your own. */
  OpdockInvocation mean = {.struct_size = sizeof mean, .inputs = &x, .input_count = 1};
  check(opdock_find_op("ReduceMean", &mean.op));
  check(opdock_attrs_create(mean.op, &mean.attrs));
  check(opdock_attrs_set_ints(mean.attrs, "axis", &last_axis, 1));

  /* An output that is given is written to; a null one, like dx, is made. */
  check(opdock_call(&mean, &y, 1));
  print("means", means, 2);

  check(opdock_vjp(&mean, &y, &dy, 1, /*wanted=*/NULL, &dx));
  check(opdock_tensor_copy_to_host(dx, gradient, sizeof gradient));
  print("gradient", gradient, 8);

  const int64_t no_such_axis = 2;
  check(opdock_attrs_set_ints(mean.attrs, "axis", &no_such_axis, 1));
  if (opdock_call(&mean, &y, 1) == OPDOCK_VALUE_ERROR) printf("refused: %s\n", opdock_error_text());

  opdock_attrs_release(mean.attrs);
  opdock_tensor_release(dx);
  opdock_tensor_release(dy);
  opdock_tensor_release(y);
  opdock_tensor_release(x);
  opdock_close_devices();
  return 0;
}
