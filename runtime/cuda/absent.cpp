// Takes the place of the driver's side in a build without the CUDA Toolkit.
#include "runtime/backend.hpp"
#include "schema/fail.hpp"

namespace opdock {
namespace {

constexpr const char* problem =
    "this build of opdock has no CUDA: build it again where the CUDA Toolkit 12 or 13 is installed";

DeviceReport probe() { return {.problem = problem}; }

std::unique_ptr<Backend> open(int /*index*/) { fail(ErrorKind::device, "{}", problem); }

}  // namespace

const BackendFactory cuda_factory = {probe, open};

}  // namespace opdock
