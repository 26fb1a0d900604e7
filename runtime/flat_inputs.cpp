#include "runtime/flat_inputs.hpp"

#include "schema/fail.hpp"

namespace opdock {
namespace {

size_t equal_share(const OpSchema& op, size_t total) {
  size_t lists = 0, singles = 0;
  for (auto input = op.inputs.rbegin(); input != op.inputs.rend(); ++input) {
    lists += input->variadic;
    singles += !input->variadic && (!input->optional || lists > 0);
  }
  const size_t rest = total - std::min(singles, total);
  if (rest % lists != 0) {
    fail(ErrorKind::type, "{}: {} tensors cannot be shared equally by the {} lists of {}", op.name,
         rest, lists, signature_of(op));
  }
  return rest / lists;
}

}  // namespace

void count_flat_inputs(const OpSchema& op, size_t total, const int64_t* list_sizes,
                       std::span<size_t> counts) {
  size_t left = total;
  for (size_t index = 0; index < counts.size(); ++index) {
    size_t count = std::min<size_t>(left, 1);
    if (op.inputs[index].variadic) count = list_sizes ? *list_sizes++ : equal_share(op, total);
    if (count > left) {
      fail(ErrorKind::type, "{}: the list {} has the length {}, and {} inputs are left", op.name,
           op.inputs[index].name, int64_t(count), left);
    }
    counts[index] = count;
    left -= count;
  }
  if (left > 0) {
    fail(ErrorKind::type, "{}: got {} inputs, expected {}", op.name, total, signature_of(op));
  }
}

}  // namespace opdock
