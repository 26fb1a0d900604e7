#include <opdock/kernel.hpp>

#include <algorithm>
#include <vector>

using opdock::List;
using opdock::Meta;
using opdock::MetaOut;

void join_shape(const List<Meta>& xs, MetaOut& y) {
  int64_t total = 0;
  for (const Meta& x : xs) {
    if (x.rank() != 1) throw std::runtime_error("only vectors can be joined");
    total += x.size();
  }
  y.set_shape({total});
}

template <class T>
void join(opdock::Context& /*ctx*/, List<opdock::In<T>> xs, opdock::Out<T> y) {
  T* next = y.begin();
  for (const opdock::In<T>& x : xs) next = std::copy(x.begin(), x.end(), next);
}

void flip_layout(const Meta& x, MetaOut& y, int64_t axis) {
  const int64_t stride = x.stride(axis);
  std::vector<int64_t> strides(x.strides().begin(), x.strides().end());
  strides[axis < 0 ? axis + x.rank() : axis] = -stride;
  y.set_shape(x.shape());
  y.set_strides(strides);
  y.set_offset(x.empty() ? 0 : (x.dim(axis) - 1) * stride);
}

void flatten_each_shapes(const List<Meta>& xs, List<MetaOut>& ys) {
  for (int64_t index = 0; index < xs.size(); ++index) ys[index].set_shape({xs[index].size()});
}

void flatten_each(opdock::Context& /*ctx*/, List<opdock::In<float>> xs,
                  List<opdock::Out<float>> ys) {
  for (int64_t index = 0; index < xs.size(); ++index) {
    std::copy_n(xs[index].data(), xs[index].size(), ys[index].data());
  }
}
