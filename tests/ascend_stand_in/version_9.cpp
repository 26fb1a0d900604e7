#include "machine.hpp"

namespace stand_in {

const int major_version = 9;

Status aclFinalizeReference(uint64_t* references) {
  return guarded(__func__, [&] {
    const uint64_t left = --machine().init_count;
    if (references) *references = left;
    if (left == 0) finalize();
  });
}

}  // namespace stand_in
