#include <cmath>

#include "tests/runtime/support.hpp"

namespace opdock::test {
namespace {

using testing::DoubleNear;
using testing::Pointwise;

Tensor cus_square(const Tensor& x) { return call("CusSquare", {x}); }

/// Central differences of the sum of `function`'s first result.
Doubles finite_differences(const Function& function, const Doubles& point) {
  constexpr double step = 1e-6;
  Doubles slopes;
  for (size_t index = 0; index < point.size(); ++index) {
    const auto moved = [&](double by) {
      Doubles x = point;
      x[index] += by;
      const Doubles y = at(function, doubles(x)).to_vector<double>();
      return std::accumulate(y.begin(), y.end(), 0.0);
    };
    slopes.push_back((moved(step) - moved(-step)) / (2 * step));
  }
  return slopes;
}

TEST(Autograd, OneCall) {
  const Op& op = find_op("CusSquare");
  const Tensor x = floats({1, 4, 9});
  const Tensors y = call_all(op, {x});
  EXPECT_EQ(values(vjp(op, {x}, {}, y, Tensors{floats({1, 1, 2})}, {true})[0]), (Floats{2, 8, 36}));
  EXPECT_ERROR(vjp(op, {x}, {}, y, Tensors{floats({1})}, {true}),
               "value: CusSquare: sens has shape");
}

TEST(Autograd, UndoesBroadcastAndPromotion) {
  const Tensors gradients = grad([](Inputs in) { return Tensors{in[0] * in[1]}; },
                                 Tensors{counting({2, 3}), floats({1, 2, 3}).to(DType::float16)});
  EXPECT_EQ(values(gradients[0]), (Floats{1, 2, 3, 1, 2, 3}));
  EXPECT_EQ(values(gradients[1]), (Floats{3, 5, 7}));
  EXPECT_EQ(gradients[1].dtype(), DType::float16);
}

TEST(Autograd, GoesByPositionAndSumsUses) {
  const Tensor x = floats({3});
  const Tensors gradients = grad(
      [](Inputs in) {
        return Tensors{in[0] * in[0] * in[1], in[0]};
      },
      Tensors{x, x, x}, Tensors{floats({2}), floats({100})});
  EXPECT_EQ(values(gradients[0]), Floats{136});
  EXPECT_EQ(values(gradients[1]), Floats{18});
  EXPECT_EQ(values(gradients[2]), Floats{0});
}

TEST(Autograd, GradientsShareNoMemory) {
  const Tensor sens = floats({5, 6});
  const Tensors gradients =
      grad([](Inputs in) { return Tensors{in[0] + in[1]}; }, Tensors{sens, sens}, {&sens, 1});
  EXPECT_NE(gradients[0].data(), sens.data());
  EXPECT_NE(gradients[1].data(), sens.data());
  EXPECT_NE(gradients[0].data(), gradients[1].data());
  EXPECT_TRUE(
      at(derivative(unary([](auto& x) { return call("ReduceSum", {x}); })), sens).is_contiguous());
}

TEST(Autograd, HigherOrders) {
  Function function = unary([](auto& x) { return cus_square(cus_square(x)); });
  for (const float expected : {32.0F, 48.0F, 48.0F, 24.0F, 0.0F}) {
    function = derivative(function);
    EXPECT_EQ(values(at(function, floats({2}))), Floats{expected});
    EXPECT_EQ(values(at(jit(function), floats({2}))), Floats{expected});
  }
}

TEST(Autograd, ASecondDerivativeReachesThroughAHiddenOutput) {
  const Tensor weights = doubles({1, -2, 0.5});
  const Function first =
      derivative(unary([&](auto& x) { return call(probe("Normalize"), {x}) * weights; }));
  const Doubles point{0.3, 1.2, -0.7};
  EXPECT_THAT(at(derivative(first), doubles(point)).to_vector<double>(),
              Pointwise(DoubleNear(1e-7), finite_differences(first, point)));
}

TEST(Autograd, DifferentiatesAFormulaInFullPrecision) {
  const Function leaky = unary([](auto& x) { return call(probe("Leaky"), {x}); });
  EXPECT_EQ(at(derivative(leaky), doubles({-1, 1})).to_vector<double>(), (Doubles{0.1, 1}));
}

TEST(Autograd, AMissingGradientIsAnErrorOnlyWhereItIsReached) {
  const Tensor x = floats({2});
  const Function scaled = unary([](auto& x) { return call(probe("Scale"), {x}); });
  const Function cubed = unary([](auto& x) { return call(probe("Cube"), {x}); });
  const Function unreached =
      unary([](auto& x) { return x * stop_gradient(call(probe("Scale"), {x})); });
  for (const bool traced : {false, true}) {
    const auto wrap = [&](const Function& function) { return traced ? jit(function) : function; };
    EXPECT_ERROR(at(derivative(wrap(scaled)), x), "runtime: Scale: there is no gradient for x");
    EXPECT_EQ(values(at(derivative(wrap(cubed)), x)), Floats{12});
    EXPECT_ERROR(at(derivative(wrap(derivative(cubed))), x),
                 "runtime: Cube: there is no higher derivative");
    EXPECT_EQ(values(at(derivative(wrap(unreached)), x)), Floats{4});
  }
  EXPECT_ERROR(at(derivative(cubed), Tensor::from<int32_t>({1}, {1})),
               "type: grad: input 0 is int32");
}

TEST(Autograd, AWriteToASavedTensorIsNeverSilent) {
  const Tensor own = floats({3});
  Pullback of_own(unary(cus_square), {&own, 1});
  own.view({}, {}).copy_from(scalar(9));
  EXPECT_ERROR(of_own(), "runtime: CusSquare: .*was written to");

  float memory = 3;
  const Tensor borrowed = Tensor::borrow(&memory, {1}, {}, DType::float32);
  Pullback of_borrowed(unary(cus_square), {&borrowed, 1});
  memory = 9;
  EXPECT_EQ(values(of_borrowed()[0]), Floats{6});

  const Tensor shared_later = floats({3});
  Pullback of_shared(unary(cus_square), {&shared_later, 1});
  *static_cast<float*>(shared_later.share().data()) = 9;
  EXPECT_EQ(values(of_shared({}, true)[0]), Floats{6});
  EXPECT_EQ(values(of_shared()[0]), Floats{6});
  EXPECT_ERROR(of_shared(), "runtime: .*has run already");
}

TEST(Autograd, NoGradientLeaksThroughMemory) {
  const Tensor total = floats({0});
  const auto accumulate = [&](const Tensor& x) { call_all(probe("Accumulate"), {total, x}); };
  EXPECT_EQ(
      values(at(derivative(unary([&](auto& x) { return accumulate(x), x * x; })), floats({3}))),
      Floats{6});
  EXPECT_ERROR(
      at(derivative(unary([&](auto& x) { return accumulate(x), x * total; })), floats({3})),
      "runtime: Accumulate: there is no gradient through a write");
  EXPECT_ERROR(at(derivative(unary([](auto& x) { return x.share(); })), floats({3})),
               "runtime: .*would drop its gradient");
}

TEST(Autograd, ParametersCountByIdentity) {
  const Tensor weight = floats({3});
  const Function model =
      unary([&](auto& x) { return x * weight * weight + stop_gradient(weight); });
  for (const Function& function : {model, jit(model)}) {
    weight.copy_from(floats({3}));
    at(function, floats({2}));
    for (const float value : {3.0F, 5.0F}) {
      weight.copy_from(floats({value}));
      const Tensors gradients = Pullback(function, Tensors{floats({2})}, {&weight, 1})();
      EXPECT_EQ(values(gradients[0]), Floats{value * value});
      EXPECT_EQ(values(gradients[1]), Floats{4 * value});
    }
  }
}

TEST(Autograd, AParameterCanBeLookedAtButNotExported) {
  const Tensor weight = floats({3});
  const auto while_watched = [&](const std::function<Tensor()>& work) {
    return Pullback([&](Inputs) { return Tensors{work()}; }, {}, {&weight, 1})()[0];
  };
  EXPECT_ERROR(while_watched([&] { return weight.share(); }), "runtime: .*would drop its gradient");
  EXPECT_EQ(values(while_watched([&] { return weight * weight.peek().share(); })), Floats{3});
}

TEST(Autograd, ACallersOwnGradient) {
  const Function straight_through = [](Inputs inputs) {
    return with_gradient(
        unary(cus_square), [](Inputs in) { return Tensors{in[2] * scalar(7)}; }, inputs);
  };
  EXPECT_EQ(values(at(straight_through, floats({3}))), Floats{9});
  for (const Function& slope : {derivative(straight_through), derivative(jit(straight_through)),
                                jit(derivative(straight_through))}) {
    EXPECT_EQ(values(at(slope, floats({3}))), Floats{7});
  }
}

TEST(Autograd, HalfCotangentsAreRoundedOnce) {
  // In float16, 2048 + 1 + 1 is 2048.
  const Function thrice = [](Inputs in) { return Tensors{in[0], in[0], in[0]}; };
  const Tensor one = ones({1}, DType::float16);
  EXPECT_EQ(values(grad(thrice, {&one, 1}, Tensors{scalar(2048), one, one})[0]), Floats{2050});
}

TEST(Autograd, ALongChainNeedsNoStack) {
  const Function chain = unary([](Tensor x) {
    for (int step = 0; step < 100'000; ++step) x = -x;
    return x;
  });
  EXPECT_EQ(values(at(derivative(chain), floats({2}))), Floats{1});
}

}  // namespace
}  // namespace opdock::test
