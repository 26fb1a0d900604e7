#include <opdock/c_api.h>

#include <gtest/gtest.h>

#include <thread>

#include "tests/c_api/program.h"

namespace {

static_assert(offsetof(OpdockInvocation, struct_size) == 0 && offsetof(OpdockInvocation, op) == 8 &&
              offsetof(OpdockInvocation, inputs) == 16 &&
              offsetof(OpdockInvocation, input_count) == 24 &&
              offsetof(OpdockInvocation, attrs) == 32 &&
              offsetof(OpdockInvocation, list_sizes) == 40);

testing::AssertionResult passes(int line) {
  if (line == 0) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << "program.c:" << line << "; last error: " << opdock_error_text();
}

TEST(CApi, CallsIntoNewAndGivenOutputs) { EXPECT_TRUE(passes(call_into_new_and_given_outputs())); }
TEST(CApi, SetsAttributesAndInfers) { EXPECT_TRUE(passes(set_attributes_and_infer())); }
TEST(CApi, PassesListsAndAbsentInputs) {
  EXPECT_TRUE(passes(pass_lists_and_absent_inputs(TRICKY_OPS)));
}
TEST(CApi, TakesGradients) { EXPECT_TRUE(passes(take_gradients())); }
TEST(CApi, ReportsErrors) { EXPECT_TRUE(passes(report_errors())); }
TEST(CApi, ExchangesThroughDlpack) { EXPECT_TRUE(passes(exchange_through_dlpack())); }
TEST(CApi, SetsStreamsAndThreads) { EXPECT_TRUE(passes(set_streams_and_threads())); }

TEST(CApi, EachThreadHasItsOwnErrors) {
  const auto work = [] {
    for (int round = 0; round < 100; ++round) {
      ASSERT_TRUE(passes(call_into_new_and_given_outputs()));
      ASSERT_TRUE(passes(set_attributes_and_infer()));
    }
  };
  const std::jthread first(work), second(work), third(work);
}

}  // namespace
