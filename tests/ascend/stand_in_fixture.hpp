// A freshly initialised stand-in with device 0 set, and short ways to call it.
#pragma once

#include <dlfcn.h>
#include <gtest/gtest.h>

#include <vector>

#include "tests/ascend_stand_in/api.hpp"

namespace stand_in {

class StandIn : public testing::Test {
 protected:
  void SetUp() override {
    aclStandInReset();
    ASSERT_EQ(aclInit(nullptr), 0);
    ASSERT_EQ(aclrtSetDevice(0), 0);
  }

  void TearDown() override { aclStandInReset(); }

  static bool is_version_9() { return dlsym(RTLD_DEFAULT, "aclFinalizeReference") != nullptr; }

  static testing::AssertionResult violates(Status status, const char* cause) {
    const char* recent = aclGetRecentErrMsg();
    const std::string text = recent ? recent : "";
    if (status == violation && text.find(cause) != std::string::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << "status " << status << ": " << text;
  }

  static char* allocate(size_t bytes) {
    void* memory = nullptr;
    EXPECT_EQ(aclrtMalloc(&memory, bytes, huge_first), 0);
    return static_cast<char*>(memory);
  }

  static void* new_stream() {
    void* stream = nullptr;
    EXPECT_EQ(aclrtCreateStream(&stream), 0);
    return stream;
  }

  template <class T>
  static void* upload(const std::vector<T>& values) {
    const size_t bytes = values.size() * sizeof(T);
    void* memory = allocate(bytes);
    EXPECT_EQ(aclrtMemcpy(memory, bytes, values.data(), bytes, host_to_device), 0);
    return memory;
  }

  template <class T>
  static std::vector<T> download(const void* memory, size_t count) {
    std::vector<T> values(count);
    const size_t bytes = count * sizeof(T);
    EXPECT_EQ(aclrtSynchronizeStream(nullptr), 0);
    EXPECT_EQ(aclrtMemcpy(values.data(), bytes, memory, bytes, device_to_host), 0);
    return values;
  }

  static aclTensor* tensor(const std::vector<int64_t>& dims, DataType type = float32,
                           void* data = nullptr) {
    return aclCreateTensor(dims.data(), dims.size(), type, nullptr, 0, format_nd, dims.data(),
                           dims.size(), data ? data : allocate(1024));
  }

  static aclIntArray* integers(const std::vector<int64_t>& values) {
    return aclCreateIntArray(values.data(), values.size());
  }

  template <class Function, class... Arguments>
  Status plan(Function first_phase, Arguments... arguments) {
    return first_phase(arguments..., &workspace_size, &executor);
  }

  Status launch(Status (*second_phase)(void*, uint64_t, aclOpExecutor*, void*)) {
    void* workspace = workspace_size ? allocate(workspace_size) : nullptr;
    return second_phase(workspace, workspace_size, executor, nullptr);
  }

  uint64_t workspace_size = 0;
  aclOpExecutor* executor = nullptr;
};

}  // namespace stand_in
