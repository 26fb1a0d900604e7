// The libopapi.so of 9.x, which must not share a process with the libraries that replace it.
#include "machine.hpp"

namespace stand_in {
namespace {

[[gnu::constructor]] void report_load() {
  guarded_in_any_phase("libopapi.so", [] { fail(violation, "loaded beside the split libraries"); });
}

}  // namespace
}  // namespace stand_in
