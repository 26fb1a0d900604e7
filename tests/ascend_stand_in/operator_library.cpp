// In 9.x, libopapi.so must not share a process with the libraries that replace it.
#include "machine.hpp"

namespace stand_in {
namespace {

[[gnu::constructor]] void report_load() { note_operator_library(STAND_IN_IS_SPLIT_LIBRARY); }

}  // namespace
}  // namespace stand_in
