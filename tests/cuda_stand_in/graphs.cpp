// Stream capture and CUDA graphs, which here are chains.
#include <algorithm>
#include <memory>
#include <utility>

#include "tests/cuda_stand_in/machine.hpp"

using namespace stand_in;

struct CUgraphExec_st {
  std::vector<std::pair<CUgraphNode, Work>> nodes;
  CUstream last_stream = nullptr;
  size_t last_mark = 0;
};

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  const Call call;
  std::swap(*mode, capture_mode);
  return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture_v2(CUstream handle, CUstreamCaptureMode) {
  const Call call;
  static cuuint64_t last_id = 0;
  CUstream stream = call.stream(handle);
  if (stream == call.stream(nullptr)) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  stream->capture = new CUgraph_st;
  stream->capture_id = ++last_id;
  ++machine().captures;
  return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream handle, CUgraph* graph) {
  const Call call;
  CUstream stream = call.stream(handle);
  *graph = std::exchange(stream->capture, nullptr);
  stream->capture_id = 0;
  --machine().captures;
  return CUDA_SUCCESS;
}

CUresult cuStreamGetCaptureInfo_v2(CUstream handle, CUstreamCaptureStatus* status, cuuint64_t* id,
                                   CUgraph*, const CUgraphNode**, size_t*) {
  const Call call;
  CUstream stream = call.stream(handle);
  *status = stream->capture ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
  if (stream->capture) *id = stream->capture_id;
  return CUDA_SUCCESS;
}

CUresult cuGraphCreate(CUgraph* graph, unsigned flags) {
  const Call call;
  require(flags == 0, "cuGraphCreate with flags");
  *graph = new CUgraph_st;
  return CUDA_SUCCESS;
}

CUresult cuGraphAddKernelNode_v2(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies,
                                 size_t count, const CUDA_KERNEL_NODE_PARAMS* launch) {
  const Call call;
  require(graph->nodes.empty() ? count == 0 : count == 1 && *dependencies == &graph->nodes.back(),
          "a node that does not follow the one before");
  *node = &graph->nodes.emplace_back(CUgraphNode_st{prepare_launch(call, *launch)});
  return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long) {
  const Call call;
  call.refuse_under_capture();
  *executable = new CUgraphExec_st;
  for (CUgraphNode_st& node : graph->nodes) (*executable)->nodes.emplace_back(&node, node.work);
  return CUDA_SUCCESS;
}

CUresult cuGraphExecKernelNodeSetParams_v2(CUgraphExec executable, CUgraphNode node,
                                           const CUDA_KERNEL_NODE_PARAMS* launch) {
  const Call call;
  const auto found =
      std::ranges::find(executable->nodes, node, &std::pair<CUgraphNode, Work>::first);
  require(found != executable->nodes.end(), "an update of another graph's node");
  found->second = prepare_launch(call, *launch);
  return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream handle) {
  const Call call;
  CUstream stream = call.stream(handle);
  require(!stream->capture, "cuGraphLaunch on a stream that is being captured");
  stream->add([launched = *executable] {
    if (launched.last_stream) launched.last_stream->run_until(launched.last_mark);
    for (const auto& [node, work] : launched.nodes) work();
  });
  executable->last_stream = stream;
  executable->last_mark = stream->mark();
  return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  const Call call;
  call.refuse_under_capture();
  delete executable;
  return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph) {
  const Call call;
  delete graph;
  return CUDA_SUCCESS;
}
