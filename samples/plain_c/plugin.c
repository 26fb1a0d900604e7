/* A plugin written against the ABI itself: a schema, kernels, a table and the entry function. */
#include <opdock/abi.h>

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define JSON(...) #__VA_ARGS__

/* clang-format off */
OPDOCK_EMBED_SCHEMA(1, JSON({
  "plugin": "plain_c",
  "version": "1.0.0",
  "ops": [{
    "name": "LeakyRelu",
    "pattern": "elementwise",
    "attrs": [{"name": "slope", "type": "float", "default": 0.01}],
    "inputs": [{"name": "x", "type": "float32"}],
    "outputs": [{"name": "y", "type": "float32"}],
    "kernels": {"cpu": {"forward": "leaky_relu", "backward": "leaky_relu_grad"}},
    "examples": [{"inputs": {"x": [-100, 3]}, "outputs": {"y": [-1, 3]}}]
  }, {
    "name": "Bincount",
    "attrs": [{"name": "bins", "type": "int", "default": 10, "min": 1}],
    "inputs": [{"name": "x", "type": "int64", "shape": ["N"]}],
    "outputs": [{"name": "counts", "type": "int64", "shape": ["bins"]}],
    "kernels": {"cpu": "bincount"},
    "examples": [{"inputs": {"x": [2, 0, 2]}, "attrs": {"bins": 3},
                  "outputs": {"counts": [1, 0, 2]}}],
    "check": {"ranges": {"x": [0, 9]}}
  }]
}));
/* clang-format on */

static const OpdockHost* host;

/* A span function gets dense arrays: those that it reads, then those that it writes. The runtime
 * adds strides, threads and fusion. */
static OpdockStatus leaky_relu(void* const* operands, int64_t count,
                               const OpdockAttr* const* attrs) {
  const float* x = operands[0];
  float* y = operands[1];
  const float slope = (float)attrs[0]->real;
  for (int64_t at = 0; at < count; ++at) y[at] = x[at] > 0 ? x[at] : slope * x[at];
  return OPDOCK_OK;
}

static OpdockStatus leaky_relu_grad(void* const* operands, int64_t count,
                                    const OpdockAttr* const* attrs) {
  const float *x = operands[0], *dy = operands[1];
  float* dx = operands[2];
  const float slope = (float)attrs[0]->real;
  for (int64_t at = 0; at < count; ++at) dx[at] = x[at] > 0 ? dy[at] : slope * dy[at];
  return OPDOCK_OK;
}

/* A general kernel gets whole tensors. Their dtypes and shapes are checked; their values are not.
 */
static OpdockStatus bincount(const OpdockCall* call) {
  const OpdockTensor* x = call->inputs[0]->tensors[0];
  const int64_t* values = x->data;
  int64_t* counts = call->outputs[0]->tensors[0]->data;
  const int64_t bins = call->attrs[0]->integer;
  memset(counts, 0, bins * sizeof *counts);
  for (int64_t at = 0; at < x->shape[0]; ++at) {
    if (values[at] < 0 || values[at] >= bins) {
      char text[128];
      snprintf(text, sizeof text, "x[%" PRId64 "] is %" PRId64 ", expected 0 to %" PRId64, at,
               values[at], bins - 1);
      host->set_error(text);
      return OPDOCK_VALUE_ERROR;
    }
    ++counts[values[at]];
  }
  return OPDOCK_OK;
}

/* The runtime finds a kernel by its name here; to it, the schema's function names are only labels.
 * An op with type variables has an entry for each choice of dtypes. */
#define CPU_KERNEL(...) \
  &(const OpdockKernel) { sizeof(OpdockKernel), .device = "cpu", .types = "", __VA_ARGS__ }

static const OpdockKernel* const kernels[] = {
    CPU_KERNEL(.name = "LeakyRelu", .span = leaky_relu),
    CPU_KERNEL(.name = "LeakyRelu.backward", .span = leaky_relu_grad),
    CPU_KERNEL(.name = "Bincount", .run = bincount),
};

const OpdockPlugin* opdock_plugin_entry(const OpdockHost* given_host) {
  static const OpdockPlugin plugin = {.struct_size = sizeof plugin,
                                      .kernel_count = sizeof kernels / sizeof kernels[0],
                                      .kernels = kernels};
  host = given_host;
  return &plugin;
}
