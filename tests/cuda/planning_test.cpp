// Launch plans and the disk cache: neither needs a card or the CUDA Toolkit.
#include <gmock/gmock.h>
#include <sys/resource.h>

#include <fstream>
#include <random>
#include <thread>

#include "runtime/cuda/disk_cache.hpp"
#include "tests/cuda/groups.hpp"

namespace opdock::cuda {
namespace {

namespace fs = std::filesystem;

unsigned sets_at(const Group& group, int input_offset, int output_offset) {
  alignas(64) static char memory[64];
  void* const pointers[] = {memory + input_offset, memory + output_offset};
  return plan_of(group).vector_sets(pointers);
}

TEST(Divisor, AgreesWithDivisionOverItsWholeRange) {
  std::mt19937_64 random(1);
  for (const int bits : {32, 64}) {
    const uint64_t highest = (uint64_t{1} << (bits - 1)) - 1;
    for (int trial = 0; trial < 20000; ++trial) {
      const uint64_t value = std::max<uint64_t>((random() & highest) >> random() % (bits - 1), 1);
      const Divisor divisor = make_divisor(int64_t(value), bits == 64);
      const uint64_t multiple = highest / value * value;
      for (const uint64_t n : {random() & highest, highest, multiple, multiple - 1, value - 1}) {
        const auto high = uint64_t(__uint128_t(n) * divisor.multiplier >> bits);
        ASSERT_EQ((high + n) >> divisor.shift, n / value) << n << " / " << value;
      }
    }
  }
}

TEST(LaunchPlan, GivesEachThreadSixteenBytes) {
  const LaunchPlan plan = plan_of(square_group({1 << 13, 1 << 13}));
  EXPECT_EQ(plan.width, 4);
  EXPECT_EQ(plan.schedule.blocks, (1 << 26) / 4 / 256);
  EXPECT_EQ(plan_of(square_group({1025})).schedule.blocks, 2);
  EXPECT_EQ(plan_of(square_group({9}, DType::float16)).width, 8);
  EXPECT_EQ(plan_of(copy_group({9}, DType::float64)).width, 2);
}

TEST(LaunchPlan, MovesVectorsOnlyWherePointersAndStridesAreAligned) {
  EXPECT_EQ(sets_at(square_group({64}), 16, 32), all_vector_sets);
  EXPECT_EQ(sets_at(square_group({64}), 4, 0), all_vector_sets & ~dense_inputs);
  EXPECT_EQ(sets_at(square_group({64}), 0, 8), all_vector_sets & ~dense_outputs);
  const auto with_strides = [](const Shape& domain, const Shape& strides) {
    return sets_at(square_group(domain, DType::float32, strides), 0, 0);
  };
  EXPECT_EQ(with_strides({5, 8}, {12, 1}), all_vector_sets);
  EXPECT_EQ(with_strides({5, 8}, {10, 1}), all_vector_sets & ~strided_inputs);
  EXPECT_EQ(with_strides({100, 3}, {0, 1}), all_vector_sets & ~strided_inputs);
}

TEST(LaunchPlan, UsesWideIndicesForManyOrDistantElements) {
  constexpr int64_t half_range = int64_t{1} << 31;
  EXPECT_FALSE(plan_of(square_group({half_range / 2})).wide);
  EXPECT_TRUE(plan_of(square_group({half_range + 1})).wide);
  EXPECT_TRUE(plan_of(square_group({2}, DType::float32, {-half_range})).wide);
}

TEST(LaunchPlan, TilesATransposedInput) {
  const LaunchPlan plan = plan_of(square_group({64, 96}, DType::float32, {1, 64}));
  EXPECT_TRUE(std::holds_alternative<TileGeometry>(plan.schedule.geometry));
  EXPECT_EQ(plan.schedule.blocks, 2 * 3);
}

TEST(LaunchPlan, LargeReductionsFillTheCardWithVectorsAndNeedLittleScratch) {
  const std::vector<std::pair<Shape, std::vector<bool>>> layouts = {
      {{1 << 26}, {true}},
      {{16384, 4096}, {false, true}},
      {{16384, 4096}, {true, false}},
      {{1 << 24, 3}, {true, false}},
      {{64, 1024, 1024}, {false, true, false}},
      {{64, 256, 56, 56}, {true, false, true, true}},
      {{2048, 512, 7, 7}, {true, false, true, true}}};
  for (const DType dtype : {DType::float16, DType::float32}) {
    for (const auto& [domain, axes] : layouts) {
      SCOPED_TRACE(testing::PrintToString(domain));
      const LaunchPlan plan = plan_of(reduction_group(domain, axes, dtype));
      EXPECT_GE(plan.schedule.blocks, 1024);
      EXPECT_EQ(plan.possible_vector_sets, all_vector_sets);
      EXPECT_LE(plan.partial_bytes, element_count(domain) * size_of(dtype) / 32);
    }
  }
}

TEST(KernelSource, HoldsNoSizeAndNoStride) {
  EXPECT_EQ(source_of(square_group({5, 8}, DType::float32, {12, 1})).body,
            source_of(square_group({700, 3}, DType::float32, {-5, 1})).body);
  EXPECT_EQ(source_of(reduction_group({5}, {true})).body,
            source_of(reduction_group({1000, 1000}, {false, true})).body);
}

TEST(KernelSource, HoldsAPluginsTextOnce) {
  Group group = square_group({5});
  group.nodes.push_back({.kernel = &square_kernel, .inputs = {1}, .results = {DType::float32}});
  const std::string text = source_of(group).text();
  ASSERT_NE(text.find("void square("), std::string::npos);
  EXPECT_EQ(text.find("void square("), text.rfind("void square("));
}

class DiskCacheTest : public testing::Test {
 protected:
  void SetUp() override {
    std::string name = testing::TempDir() + "opdock cache é XXXXXX";
    root_ = mkdtemp(name.data());
    folder_ = root_ / "new/cuda";
  }
  void TearDown() override { fs::remove_all(root_); }

  std::vector<fs::path> files() const { return {fs::directory_iterator(folder_), {}}; }

  fs::path root_, folder_;
};

TEST_F(DiskCacheTest, KeepsEntriesInAPrivateFolder) {
  const std::string image("a\0b", 3);
  DiskCache(folder_).store("key", image);
  EXPECT_EQ(DiskCache(folder_).find("key"), image);
  EXPECT_EQ(DiskCache(folder_).find("other"), std::nullopt);
  EXPECT_EQ(fs::status(folder_).permissions(), fs::perms::owner_all);

  fs::permissions(folder_, fs::perms::all);
  EXPECT_EQ(DiskCache(folder_).find("key"), std::nullopt);
}

TEST_F(DiskCacheTest, RefusesEveryDamageAndAnotherKey) {
  const std::string entry = encode_cache_entry("key", "the image");
  ASSERT_EQ(decode_cache_entry("key", entry), "the image");
  EXPECT_FALSE(decode_cache_entry("kez", entry));
  EXPECT_FALSE(decode_cache_entry("ke", entry));
  EXPECT_FALSE(decode_cache_entry("key", entry + '\0'));
  for (size_t i = 0; i < entry.size(); ++i) {
    std::string flipped = entry;
    flipped[i] ^= 1;
    EXPECT_FALSE(decode_cache_entry("key", flipped)) << i;
    EXPECT_FALSE(decode_cache_entry("key", entry.substr(0, i))) << i;
  }
}

TEST_F(DiskCacheTest, CarriesOnWhereTheFolderCannotBeMade) {
  std::ofstream(root_ / "new") << "a file";
  DiskCache cache(folder_);
  cache.store("key", "image");
  EXPECT_EQ(cache.find("key"), std::nullopt);
}

TEST_F(DiskCacheTest, LeavesNothingHalfWrittenOnAFullDisk) {
  DiskCache cache(folder_);
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{100, usual.rlim_max};
  setrlimit(RLIMIT_FSIZE, &small);
  cache.store("key", std::string(1000, 'x'));
  setrlimit(RLIMIT_FSIZE, &usual);
  EXPECT_THAT(files(), testing::IsEmpty());
}

TEST_F(DiskCacheTest, DropsTheEntriesUsedLongestAgo) {
  DiskCache cache(folder_, 4000);
  std::ofstream(folder_ / "notes.txt") << "not an entry";
  const std::string image(1000, 'x');
  for (const char* key : {"a", "b", "c"}) cache.store(key, image);
  for (const fs::path& file : files()) {
    fs::last_write_time(file, fs::last_write_time(file) - std::chrono::hours(1));
  }
  ASSERT_TRUE(cache.find("a") && cache.find("c"));
  cache.store("d", image);
  EXPECT_TRUE(cache.find("a") && cache.find("c") && cache.find("d"));
  EXPECT_FALSE(cache.find("b"));
  EXPECT_TRUE(fs::exists(folder_ / "notes.txt"));
}

TEST_F(DiskCacheTest, ReadersSeeWholeEntriesWhileOthersWrite) {
  const std::string image(50000, 'x');
  DiskCache(folder_).store("key", image);
  const auto use = [&] {
    DiskCache cache(folder_);
    for (int round = 0; round < 50; ++round) {
      cache.store("key", image);
      EXPECT_EQ(cache.find("key"), image);
    }
  };
  { const std::jthread first(use), second(use); }
  EXPECT_THAT(files(), testing::SizeIs(1));
}

}  // namespace
}  // namespace opdock::cuda
