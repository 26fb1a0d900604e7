// Written by opdock-glue. Do not edit.
#include "elements.hpp"
#include <opdock/detail/span_function.hpp>

OPDOCK_ELEMENT_CALLEE(opdock_callee_1, cube)
using opdock_bound_1 = opdock::detail::Element<opdock_callee_1, opdock::detail::Types<opdock::detail::Read<0, float>>, opdock::detail::Types<opdock::detail::Write<1, 0, opdock::detail::ForHalf>>, opdock::detail::Form<opdock::detail::Types<float>, opdock::detail::RealAttr<0, float>>, opdock::detail::Form<opdock::detail::Plain, opdock::detail::RealAttr<0, float>>>;
using opdock_bound_2 = opdock::detail::Element<opdock_callee_1, opdock::detail::Types<opdock::detail::Read<0, float>>, opdock::detail::Types<opdock::detail::Write<1, 0, float>>, opdock::detail::Form<opdock::detail::Types<float>, opdock::detail::RealAttr<0, float>>, opdock::detail::Form<opdock::detail::Plain, opdock::detail::RealAttr<0, float>>>;

OPDOCK_ELEMENT_CALLEE(opdock_callee_2, cube_grad)
using opdock_bound_3 = opdock::detail::Element<opdock_callee_2, opdock::detail::Types<opdock::detail::Read<0, float>, opdock::detail::Read<1, float>>, opdock::detail::Types<opdock::detail::Write<2, 0, opdock::detail::ForHalf>>, opdock::detail::Form<opdock::detail::Types<float>, opdock::detail::RealAttr<0, float>>, opdock::detail::Form<opdock::detail::Plain, opdock::detail::RealAttr<0, float>>>;
using opdock_bound_4 = opdock::detail::Element<opdock_callee_2, opdock::detail::Types<opdock::detail::Read<0, float>, opdock::detail::Read<1, float>>, opdock::detail::Types<opdock::detail::Write<2, 0, float>>, opdock::detail::Form<opdock::detail::Types<float>, opdock::detail::RealAttr<0, float>>, opdock::detail::Form<opdock::detail::Plain, opdock::detail::RealAttr<0, float>>>;

static const char opdock_gpu_text[] =
#include "elements_hpp.gpu.inc"
;
static const OpdockGpuSource opdock_gpu_source = {sizeof(OpdockGpuSource), OPDOCK_GPU_DIALECT, opdock_gpu_text};
static opdock::detail::KernelRow opdock_kernels[] = {
    opdock::detail::span_row("Cube", "float16", opdock::detail::spans_of<opdock_bound_1>()),
    opdock::detail::span_row("Cube", "float32", opdock::detail::spans_of<opdock_bound_2>()),
    opdock::detail::span_row("Cube.backward", "float16", opdock::detail::spans_of<opdock_bound_3>()),
    opdock::detail::span_row("Cube.backward", "float32", opdock::detail::spans_of<opdock_bound_4>()),
    opdock::detail::gpu_row("Cube", "float16", &opdock_gpu_source, "opdock_bound_1_apply"),
    opdock::detail::gpu_row("Cube", "float32", &opdock_gpu_source, "opdock_bound_2_apply"),
    opdock::detail::gpu_row("Cube.backward", "float16", &opdock_gpu_source, "opdock_bound_3_apply"),
    opdock::detail::gpu_row("Cube.backward", "float32", &opdock_gpu_source, "opdock_bound_4_apply"),
};
extern const opdock::detail::Unit opdock_unit_elements_hpp;
const opdock::detail::Unit opdock_unit_elements_hpp = {opdock_kernels, 8, nullptr, 0};

#line 2 "elements.hpp"
static_assert(opdock::detail::all_match<opdock_bound_1, opdock_bound_2>, "Cube: the schema expects the forward kernel `template <class T> T cube(T x, T scale)`; T is float");
#line 7 "elements.hpp"
static_assert(opdock::detail::all_match<opdock_bound_3, opdock_bound_4>, "Cube: the schema expects the backward kernel `template <class T> T cube_grad(T x, T dy, T scale)`; T is float");
