#include "program.h"

#include "support.h"

static void count_release(void* counter) { ++*(int*)counter; }

int call_into_new_and_given_outputs(void) {
  OpdockTensorHandle x = vector(1, 4, 9), y = NULL;
  const OpdockInvocation square = invocation_of("CusSquare", &x, 1);
  EXPECT(strcmp(opdock_op_name(square.op), "cus_square::CusSquare") == 0);
  EXPECT(strstr(opdock_plugin_schema(opdock_op_plugin(square.op)), "\"CusSquare\""));
  OK(opdock_call(&square, &y, 1));
  EXPECT(holds(y, 1, 16, 81));

  float memory[6] = {0};
  const int64_t every_other[] = {2};
  OpdockTensor view = floats(memory, 1, three);
  view.strides = every_other;
  view.byte_offset = sizeof(float);
  int releases = 0;
  OK(opdock_tensor_borrow(&view, 0, count_release, &releases, &y));
  OK(opdock_call(&square, &y, 1));
  EXPECT(memory[0] == 0 && memory[1] == 1 && memory[2] == 0 && memory[3] == 16 && memory[5] == 81);
  opdock_tensor_release(opdock_tensor_retain(y));
  EXPECT(releases == 0);
  opdock_tensor_release(y);
  EXPECT(releases == 1);

  OK(opdock_tensor_borrow(&view, 1, NULL, NULL, &y));
  FAILS(opdock_call(&square, &y, 1), OPDOCK_VALUE_ERROR, "read-only");
  opdock_tensor_release(y);

  OK(opdock_call(&square, &x, 1));
  EXPECT(holds(x, 1, 16, 81));
  return 0;
}

int set_attributes_and_infer(void) {
  const int64_t shape[] = {2, 3}, axis[] = {-1};
  OpdockTensor view = floats(NULL, 2, shape);
  OpdockTensorHandle x = NULL, y = NULL;
  OK(opdock_tensor_placeholder(&view, &x));
  OpdockInvocation sum = invocation_of("ReduceSum", &x, 1);
  OK(opdock_attrs_create(sum.op, &sum.attrs));
  OK(opdock_attrs_set_int(sum.attrs, "axis", 0));
  OK(opdock_attrs_set_ints(sum.attrs, "axis", axis, 1));
  OK(opdock_attrs_set_bool(sum.attrs, "keep_dims", 1));
  FAILS(opdock_attrs_set_float(sum.attrs, "axis", 0.5), OPDOCK_TYPE_ERROR, "axis");
  FAILS(opdock_attrs_set_int(sum.attrs, "axes", 0), OPDOCK_TYPE_ERROR, "did you mean 'axis'");
  OK(opdock_infer(&sum, &y, 1));
  OK(opdock_tensor_view(y, &view));
  EXPECT(view.data == NULL && view.rank == 2 && view.shape[0] == 2 && view.shape[1] == 1);
  opdock_tensor_release(y);

  OpdockInvocation cast = invocation_of("Cast", &x, 1);
  cast.attrs = sum.attrs;
  FAILS(opdock_infer(&cast, &y, 1), OPDOCK_TYPE_ERROR, "ReduceSum");
  OK(opdock_attrs_create(cast.op, &cast.attrs));
  FAILS(opdock_infer(&cast, &y, 1), OPDOCK_TYPE_ERROR, "dtype is missing");
  OK(opdock_attrs_set_string(cast.attrs, "dtype", "int16"));
  OK(opdock_infer(&cast, &y, 1));
  OK(opdock_tensor_view(y, &view));
  EXPECT(view.dtype.code == OPDOCK_CODE_INT && view.dtype.bits == 16);
  opdock_attrs_release(sum.attrs);
  opdock_attrs_release(cast.attrs);
  opdock_tensor_release(x);
  opdock_tensor_release(y);
  return 0;
}

int pass_lists_and_absent_inputs(const char* tricky_ops) {
  OpdockPluginHandle plugin = NULL;
  OK(opdock_load(tricky_ops, &plugin));
  OK(opdock_reload(plugin, &plugin));
  OpdockTensorHandle inputs[] = {vector(1, 2, 3), vector(10, 20, 30), NULL};
  OpdockTensorHandle outputs[] = {NULL, NULL}, gradients[3];
  OpdockInvocation stats = invocation_of("Stats", inputs, 3);
  OK(opdock_unload(plugin));
  FAILS(opdock_find_op("Stats", &stats.op), OPDOCK_LOOKUP_ERROR, "Stats");

  const int64_t two[] = {2}, too_many[] = {4};
  const double weights[] = {-1};
  int64_t count = 0;
  stats.list_sizes = too_many;
  FAILS(opdock_call(&stats, outputs, 2), OPDOCK_TYPE_ERROR, "xs");
  stats.list_sizes = two;
  OK(opdock_attrs_create(stats.op, &stats.attrs));
  OK(opdock_attrs_set_floats(stats.attrs, "weights", weights, 1));
  OK(opdock_output_count(&stats, &count));
  EXPECT(count == 2);
  OK(opdock_call(&stats, outputs, 2));

  const OpdockTensorHandle cotangents[] = {NULL, inputs[0]};
  OK(opdock_vjp(&stats, outputs, cotangents, 2, NULL, gradients));
  EXPECT(holds(outputs[0], 11, 22, 33) && holds(outputs[1], -11, -22, -33));
  EXPECT(holds(gradients[0], -1, -2, -3) && holds(gradients[1], -1, -2, -3) && !gradients[2]);
  opdock_attrs_release(stats.attrs);
  EXPECT(holds(inputs[0], 1, 2, 3) && holds(inputs[1], 10, 20, 30));
  return 0;
}

static OpdockStatus cube(void* context, const OpdockTensorHandle* inputs,
                         OpdockTensorHandle* outputs) {
  OpdockTensorHandle factors[] = {inputs[0], NULL};
  const OpdockInvocation square = invocation_of((const char*)context, inputs, 1);
  const OpdockInvocation product = invocation_of("Mul", factors, 2);
  OpdockStatus status = opdock_call(&square, &factors[1], 1);
  if (status == OPDOCK_OK) status = opdock_call(&product, outputs, 1);
  opdock_tensor_release(factors[1]);
  return status;
}

static OpdockStatus slope_of_cube(void* context, const OpdockTensorHandle* inputs,
                                  OpdockTensorHandle* outputs) {
  return opdock_grad(cube, context, inputs, 1, NULL, 1, outputs);
}

int take_gradients(void) {
  OpdockTensorHandle inputs[] = {vector(1, 2, 3), NULL}, y = NULL, gradients[2];
  OK(opdock_scalar_float(0.5, &inputs[1]));
  const OpdockInvocation product = invocation_of("Mul", inputs, 2);
  const uint8_t only_the_first[] = {1, 0};
  OK(opdock_call(&product, &y, 1));
  OK(opdock_vjp(&product, &y, inputs, 1, only_the_first, gradients));
  EXPECT(holds(y, 0.5F, 1, 1.5F) && holds(gradients[0], 0.5F, 1, 1.5F) && !gradients[1]);

  OK(opdock_grad(cube, "CusSquare", inputs, 1, &inputs[1], 1, gradients));
  EXPECT(holds(gradients[0], 1.5F, 6, 13.5F));
  OK(opdock_grad(slope_of_cube, "CusSquare", inputs, 1, NULL, 1, gradients));
  EXPECT(holds(gradients[0], 6, 12, 18));
  FAILS(opdock_grad(cube, "Add", inputs, 1, NULL, 1, gradients), OPDOCK_TYPE_ERROR, "Add");
  opdock_tensor_release(inputs[0]);
  opdock_tensor_release(inputs[1]);
  return 0;
}

int report_errors(void) {
  OpdockTensorHandle inputs[] = {vector(1, 2, 3), NULL}, y = NULL;
  OpdockInvocation square = invocation_of("CusSquare", inputs, 2);
  float too_small[2];
  FAILS(opdock_load("/no/such.so", NULL), OPDOCK_LOAD_ERROR, "/no/such.so");
  FAILS(opdock_load(NULL, NULL), OPDOCK_VALUE_ERROR, "path");
  FAILS(opdock_call(NULL, &y, 1), OPDOCK_VALUE_ERROR, "invocation");
  FAILS(opdock_call(&square, &y, 1), OPDOCK_TYPE_ERROR, "got 2 inputs");
  square.input_count = 1;
  FAILS(opdock_call(&square, &y, 0), OPDOCK_TYPE_ERROR, "outputs");
  FAILS(opdock_call(&square, NULL, 1), OPDOCK_VALUE_ERROR, "outputs");
  square.struct_size = 0;
  FAILS(opdock_call(&square, &y, 1), OPDOCK_VALUE_ERROR, "struct_size");
  FAILS(opdock_tensor_copy_to_host(inputs[0], too_small, sizeof too_small), OPDOCK_VALUE_ERROR,
        "expected 12");

  const int64_t huge[] = {INT64_MAX, 2};
  OpdockTensor type = floats(NULL, 2, huge);
  FAILS(opdock_tensor_empty(&type, &y), OPDOCK_VALUE_ERROR, "shape");
  int releases = 0;
  type.rank = 17;
  FAILS(opdock_tensor_borrow(&type, 0, count_release, &releases, &y), OPDOCK_VALUE_ERROR,
        "rank 17");
  EXPECT(releases == 1 && y == NULL);
  const OpdockDevice absent = {OPDOCK_DEVICE_CUDA, 99};
  FAILS(opdock_tensor_to_device(inputs[0], absent, &y), OPDOCK_DEVICE_ERROR, "cuda");
  opdock_tensor_release(inputs[0]);
  return 0;
}

int exchange_through_dlpack(void) {
  OpdockTensorHandle x = vector(1, 2, 3), y = NULL;
  OpdockTensor before, after;
  struct DLManagedTensorVersioned* managed = NULL;
  OK(opdock_tensor_view(x, &before));
  OK(opdock_tensor_to_dlpack(x, NULL, &managed));
  opdock_tensor_release(x);
  OK(opdock_tensor_from_dlpack(managed, &y));
  OK(opdock_tensor_view(y, &after));
  EXPECT(before.data == after.data && holds(y, 1, 2, 3));
  return 0;
}

int set_streams_and_threads(void) {
  const OpdockDevice card = {OPDOCK_DEVICE_CUDA, 0};
  int outer = 0, inner = 0;
  void* stream = NULL;
  OK(opdock_push_stream(card, &outer));
  OK(opdock_push_stream(card, &inner));
  EXPECT(opdock_current_stream(card, &stream) == OPDOCK_OK && stream == &inner);
  OK(opdock_pop_stream());
  EXPECT(opdock_current_stream(card, &stream) == OPDOCK_OK && stream == &outer);
  OK(opdock_pop_stream());
  FAILS(opdock_pop_stream(), OPDOCK_VALUE_ERROR, "no stream");
  OK(opdock_synchronize(cpu));
  OK(opdock_empty_caches());

  int32_t before = 0, after = 0;
  OK(opdock_thread_count(&before));
  OK(opdock_set_thread_count(1));
  EXPECT(opdock_thread_count(&after) == OPDOCK_OK && after == 1);
  FAILS(opdock_set_thread_count(-1), OPDOCK_VALUE_ERROR, "-1");
  OK(opdock_set_thread_count(before));
  return 0;
}
