// Written by opdock-glue. Do not edit.
#include "general.cpp"
#include <opdock/detail/general.hpp>

OPDOCK_GENERAL_CALLEE(opdock_callee_1, row_sums)
using opdock_bound_1 = opdock::detail::General<opdock_callee_1, opdock::detail::Types<opdock::detail::ContextParameter, opdock::detail::StateParameter<Start>, opdock::detail::Input<0, opdock::In<float>>, opdock::detail::Output<0, opdock::Out<float>>>, opdock::detail::Form<opdock::detail::Types<float>, opdock::detail::Attr<0, std::int64_t>>, opdock::detail::Form<opdock::detail::Plain, opdock::detail::Attr<0, std::int64_t>>>;
using opdock_bound_2 = opdock::detail::StateOf<struct opdock_owner_RowSums, Start, opdock::detail::Attr<0, std::int64_t>>;

OPDOCK_GENERAL_CALLEE(opdock_callee_2, positives)
using opdock_bound_3 = opdock::detail::General<opdock_callee_2, opdock::detail::Types<opdock::detail::ContextParameter, opdock::detail::Input<0, opdock::List<opdock::In<float>>>, opdock::detail::Output<0, opdock::DynOut<float>>>, opdock::detail::Form<opdock::detail::Types<float>>, opdock::detail::Form<opdock::detail::Plain>>;

OPDOCK_GENERAL_CALLEE(opdock_callee_3, reversed)
using opdock_bound_4 = opdock::detail::General<opdock_callee_3, opdock::detail::Types<opdock::detail::Input<0, opdock::Meta>, opdock::detail::Output<0, opdock::MetaOut>>, opdock::detail::Form<opdock::detail::Plain>>;

static opdock::detail::KernelRow opdock_kernels[] = {
    opdock::detail::general_row("RowSums", "cpu", "", opdock::detail::run_general<opdock_bound_1, opdock::detail::NoLaunches>, opdock_bound_2::functions()),
    opdock::detail::general_row("Positives", "cpu", "", opdock::detail::run_general<opdock_bound_3, opdock::detail::NoLaunches>, {}),
};
static const OpdockInfer opdock_infers[] = {
    {sizeof(OpdockInfer), "Reversed", opdock::detail::run_infer<opdock_bound_4>},
};
extern const opdock::detail::Unit opdock_unit_general_cpp;
const opdock::detail::Unit opdock_unit_general_cpp = {opdock_kernels, 2, opdock_infers, 1};

#line 13 "general.cpp"
static_assert(opdock::detail::all_match<opdock_bound_1>, "RowSums: the schema expects the forward kernel `void row_sums(opdock::Context& ctx, Start& state, opdock::In<float> x, opdock::Out<float> y, std::int64_t start)`");
#line 13 "general.cpp"
static_assert(opdock::detail::all_match<opdock_bound_2>, "RowSums: the schema expects the state constructor `Start(opdock::Context& ctx, std::int64_t start)`");
#line 21 "general.cpp"
static_assert(opdock::detail::all_match<opdock_bound_3>, "Positives: the schema expects the forward kernel `void positives(opdock::Context& ctx, opdock::List<opdock::In<float>> xs, opdock::DynOut<float> y)`");
#line 32 "general.cpp"
static_assert(opdock::detail::all_match<opdock_bound_4>, "Reversed: the schema expects the infer function `void reversed(const opdock::Meta& x, opdock::MetaOut& y)`");
