#include <opdock/runtime.hpp>

#include <gmock/gmock.h>

#include <cstring>

#include "runtime/dlpack_abi.hpp"

namespace opdock {
namespace {

using testing::ElementsAre;

/// Six floats, 0 to 5, as another library would export them.
struct Producer {
  Producer() {
    managed.manager_ctx = this;
    managed.deleter = [](DLManagedTensorVersioned* self) {
      ++static_cast<Producer*>(self->manager_ctx)->deletions;
    };
  }

  std::array<float, 6> values = {0, 1, 2, 3, 4, 5};
  Shape shape = {2, 2};
  int deletions = 0;
  DLManagedTensorVersioned managed = {
      .version = {1, 0},
      .dl_tensor = {values.data(), {1, 0}, 2, to_abi(DType::float32), shape.data()}};
};

TEST(Dlpack, ImportsAnOffsetAndNullStrides) {
  Producer producer;
  producer.managed.dl_tensor.byte_offset = 2 * sizeof(float);
  producer.managed.flags = dlpack::read_only_flag;
  Tensor tensor = from_dlpack(&producer.managed);
  EXPECT_EQ(tensor.data(), &producer.values[2]);
  EXPECT_THAT(tensor.to_vector<float>(), ElementsAre(2, 3, 4, 5));
  EXPECT_TRUE(tensor.is_read_only());
  EXPECT_EQ(producer.deletions, 0);
  tensor = {};
  EXPECT_EQ(producer.deletions, 1);
}

TEST(Dlpack, CopiesMisalignedMemory) {
  Producer producer;
  alignas(8) std::array<char, 32> bytes{};
  std::memcpy(&bytes[1], producer.values.data(), sizeof producer.values);
  const Shape strides = {-3, 2};
  OpdockTensor& view = producer.managed.dl_tensor;
  view.data = &bytes[1 + 3 * sizeof(float)];
  view.strides = strides.data();
  const Tensor tensor = from_dlpack(&producer.managed);
  EXPECT_THAT(tensor.to_vector<float>(), ElementsAre(3, 5, 0, 2));
  EXPECT_TRUE(tensor.is_read_only());
  EXPECT_EQ(producer.deletions, 1);
}

TEST(Dlpack, ReleasesWhatItRefuses) {
  using Damage = void (*)(DLManagedTensorVersioned&);
  const std::pair<Damage, const char*> cases[] = {
      {[](auto& managed) { managed.version.major = 2; }, "version 2.0"},
      {[](auto& managed) {
         managed.dl_tensor.dtype = {5, 64, 1};
       },
       "complex64"},
      {[](auto& managed) { managed.dl_tensor.dtype.lanes = 4; }, "4 lanes"},
      {[](auto& managed) { managed.dl_tensor.device.type = 10; }, "device type is 10"},
      {[](auto& managed) { managed.dl_tensor.rank = -1; }, "rank -1"},
      {[](auto& managed) { managed.dl_tensor.data = nullptr; }, "null"}};
  for (const auto& [damage, cause] : cases) {
    Producer producer;
    damage(producer.managed);
    EXPECT_THAT([&] { from_dlpack(&producer.managed); },
                testing::ThrowsMessage<Error>(testing::HasSubstr(cause)));
    EXPECT_EQ(producer.deletions, 1);
  }
}

TEST(Dlpack, MapsDeviceTypes) {
  EXPECT_EQ(to_string(dlpack::to_device({3, 5})), "cpu");
  for (const int type : {2, 13}) EXPECT_EQ(to_string(dlpack::to_device({type, 1})), "cuda:1");
  for (const int type : {12, 21}) EXPECT_EQ(to_string(dlpack::to_device({type, 1})), "ascend:1");
  set_ascend_dlpack_type(21);
  EXPECT_EQ(dlpack_device(parse_device("ascend")).type, 21);
  set_ascend_dlpack_type(12);
  EXPECT_EQ(dlpack_device(parse_device("ascend")).type, 12);
  EXPECT_THROW(set_ascend_dlpack_type(2), Error);
}

TEST(Dlpack, NeverExportsReadOnlyMemoryAsWritable) {
  std::array<float, 2> values = {1, 2};
  const Tensor tensor = Tensor::borrow(values.data(), {2}, {}, DType::float32, {}, {}, true);
  DLManagedTensorVersioned* managed = to_dlpack(tensor, nullptr);
  EXPECT_EQ(managed->flags, dlpack::read_only_flag);
  EXPECT_EQ(managed->dl_tensor.data, values.data());
  managed->deleter(managed);
  const Tensor copy = from_dlpack(to_legacy_dlpack(tensor, nullptr));
  EXPECT_NE(copy.data(), values.data());
  EXPECT_THAT(copy.to_vector<float>(), ElementsAre(1, 2));
}

TEST(Dlpack, AConsumerCannotSpoilASavedTensor) {
  const Tensors inputs = {Tensor::from<float>({3}, {1})};
  Pullback pullback([](auto xs) { return Tensors{call("CusSquare", {xs[0]})}; }, inputs);
  DLManagedTensorVersioned* managed = to_dlpack(inputs[0], nullptr);
  EXPECT_EQ(managed->flags, dlpack::copied_flag);
  *static_cast<float*>(managed->dl_tensor.data) = 9;
  managed->deleter(managed);
  EXPECT_THAT(pullback()[0].to_vector<float>(), ElementsAre(6));
}

}  // namespace
}  // namespace opdock
