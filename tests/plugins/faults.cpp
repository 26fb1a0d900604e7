#include <opdock/kernel.hpp>

#include <algorithm>
#include <vector>

namespace {

struct NotAnException {};

void misbehave(opdock::Context& ctx, opdock::In<float> x, std::string_view how) {
  if (how == "runtime_error") throw std::runtime_error("the kernel gave up");
  if (how == "invalid_argument") throw std::invalid_argument("the kernel dislikes x");
  if (how == "bad_alloc") throw std::bad_alloc();
  if (how == "type_error") throw opdock::KernelError(OPDOCK_TYPE_ERROR, "the kernel chose a kind");
  if (how == "text") throw "a bare text";
  if (how == "other") throw NotAnException();
  if (how == "axis") x.dim(x.rank());
  if (how == "symbol") ctx.dim("Missing");
  if (how == "workspace") ctx.workspace<double>(int64_t{1} << 61);
}

}  // namespace

void fail(opdock::Context& ctx, opdock::In<float> x, opdock::Out<float> y, std::string_view how,
          bool in_loop) {
  if (in_loop) {
    ctx.parallel_for(64, 1, [&](int64_t begin, int64_t /*end*/) {
      if (begin == 37) misbehave(ctx, x, how);
    });
  } else {
    misbehave(ctx, x, how);
  }
  std::copy(x.begin(), x.end(), y.begin());
}

float refuse_negative(float x) {
  if (x < 0) throw std::domain_error("x is negative");
  return x;
}

void forget_to_allocate(opdock::Context& /*ctx*/, opdock::In<float> /*x*/,
                        opdock::DynOut<float> /*y*/) {}

void bad_layout(const opdock::Meta& x, opdock::MetaOut& y, std::string_view how) {
  if (how == "rank") y.set_shape(std::vector<int>(17, 1));
  if (how == "strides") y.set_shape({1, 1}).set_strides({1});
  if (how == "outside") y.set_shape({x.size()}).set_strides({1}).set_offset(1);
}
