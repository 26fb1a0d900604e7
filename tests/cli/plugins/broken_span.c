/* A plugin without generated glue, whose span function rounds its count up, and whose GPU text does
 * not compile. */
#include <opdock/abi.h>

OPDOCK_EMBED_SCHEMA(
    1,
    "{\"plugin\": \"broken_span\", \"version\": \"1\", \"ops\": [{"
    "\"name\": \"Negate\", \"pattern\": \"elementwise\","
    "\"inputs\": [{\"name\": \"x\", \"type\": \"float32\"}],"
    "\"outputs\": [{\"name\": \"y\", \"type\": \"float32\"}],"
    "\"kernels\": {\"cpu\": {\"forward\": \"f\"}, \"cuda\": {\"forward\": \"f\"}}}]}");

static OpdockStatus negate(void* const* operands, int64_t count, const OpdockAttr* const* attrs) {
  (void)attrs;
  for (int64_t at = 0; at < (count + 3) / 4 * 4; ++at) {
    ((float*)operands[1])[at] = -((const float*)operands[0])[at];
  }
  return OPDOCK_OK;
}

static const OpdockGpuSource source = {
    sizeof source, OPDOCK_GPU_DIALECT,
    "template <class A> void negate(void* const*, const A* const*) { only_on_the_host(); }"};
static const OpdockKernel on_cpu = {sizeof on_cpu, "Negate", "cpu", "", .span = negate};
static const OpdockKernel on_cuda = {
    sizeof on_cuda, "Negate", "cuda", "", .gpu_source = &source, .gpu_function = "negate"};
static const OpdockKernel* const kernels[] = {&on_cpu, &on_cuda};
static const OpdockPlugin plugin = {sizeof plugin, 2, kernels, 0, NULL};

const OpdockPlugin* opdock_plugin_entry(const OpdockHost* host) {
  (void)host;
  return &plugin;
}
