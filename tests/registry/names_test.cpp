#include "tests/registry/fixture.hpp"

namespace opdock::test {
namespace {

using Names = RegistryTest;
using testing::Not;

bool is_mapped(const std::string& file_name) {
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (line.find(file_name) != std::string::npos) return true;
  }
  return false;
}

TEST_F(Names, LoadedComesBeforeThePathAndThePathBeforeShipped) {
  const Op& shipped = find_op("CusSquare");
  EXPECT_EQ(shipped.plugin->path, install_prefix() / "lib/opdock/libcus_square.so");

  const Plugin& loaded =
      load_plugin(make("loaded.so", {.plugin = "cus_square", .second_op = "CusSquare"}));
  const fs::path on_path = make("path/p.so", {.second_op = "CusSquare"});
  setenv("OPDOCK_PATH", on_path.parent_path().c_str(), 1);
  EXPECT_EQ(find_op("CusSquare").plugin, &loaded);
  EXPECT_EQ(find_op("cus_square::CusSquare").plugin, &loaded);
  unload_plugin(loaded);
  EXPECT_EQ(find_op("CusSquare").plugin->path, on_path);
  EXPECT_EQ(&find_op("cus_square::CusSquare"), &shipped);
}

TEST_F(Names, TwoOfOneRankAreAnErrorThatNamesBothFiles) {
  load_plugin(make("first.so", {.plugin = "a", .number = '1'}));
  EXPECT_EQ(number_of(find_op("Number")), 1);
  const Plugin& second = load_plugin(make("second.so", {.plugin = "b", .number = '2'}));
  EXPECT_THAT(lookup_error("Number"),
              AllOf(HasSubstr("first.so"), HasSubstr("second.so"), HasSubstr("b::Number")));
  EXPECT_EQ(number_of(find_op("a::Number")), 1);
  EXPECT_EQ(number_of(find_op("b::Number")), 2);
  unload_plugin(second);
  EXPECT_EQ(number_of(find_op("Number")), 1);
}

TEST_F(Names, FirstUseDoesNotSettleAnAmbiguityOnThePath) {
  make("x/first.so", {.plugin = "a"});
  const fs::path second = make("y/second.so", {.plugin = "b", .number = '2'});
  setenv("OPDOCK_PATH", ((folder / "x").string() + ":" + second.string()).c_str(), 1);
  find_op("a::Number");
  EXPECT_THAT(lookup_error("Number"), AllOf(HasSubstr("first.so"), HasSubstr("second.so")));
  load_plugin(second);
  EXPECT_EQ(number_of(find_op("Number")), 2);
}

TEST_F(Names, AFileTwiceOnThePathIsOneCandidate) {
  fs::create_symlink(make("real.so"), folder / "link.so");
  setenv("OPDOCK_PATH", (folder.string() + ":" + folder.string() + "/").c_str(), 1);
  EXPECT_EQ(number_of(find_op("Number")), 1);
}

TEST_F(Names, FormulasNeverSeeAnotherCoreOps) {
  const Plugin& impostor =
      load_plugin(make("impostor.so", {.plugin = "core_ops", .second_op = "Exp"}));
  const Plugin& user = load_plugin(make("user.so", {.second_op = "Log"}));
  const fs::path core = install_prefix() / "lib/opdock/libcore_ops.so";
  EXPECT_EQ(find_op("Exp").plugin, &impostor);
  EXPECT_EQ(find_op_for_formula(user, "Exp").plugin->path, core);
  EXPECT_EQ(find_op_for_formula(user, "Log").plugin, &user);
  EXPECT_EQ(&find_op_for_formula(user, "core_ops::Log"), &find_core_op("Log"));
  EXPECT_EQ(&find_op("Tanh"), &find_core_op("Tanh"));
}

TEST_F(Names, SuggestsTheNearest) {
  EXPECT_THAT(lookup_error("CusSqare"), HasSubstr("did you mean 'CusSquare'"));
  EXPECT_THAT(lookup_error("core_op::Add"), HasSubstr("did you mean 'core_ops::Add'"));
  for (const char* name : {"", "::", "::Add", "core_ops::"}) {
    EXPECT_THAT(lookup_error(name), HasSubstr("unknown op"));
  }
}

TEST_F(Names, ABrokenFileOnThePathHurtsNoOtherName) {
  make("good.so", {.plugin = "good", .second_op = "Good"});
  make("refusing.so", {.plugin = "refusing", .table = 'r', .second_op = "Refusing"});
  write_bytes(folder / "cut.so", Filling{.second_op = "Cut"}.bytes().substr(0, 5000));
  write_bytes(folder / "notes.txt", "not a library");
  setenv("OPDOCK_PATH", (folder.string() + ":/no/such/folder").c_str(), 1);
  EXPECT_EQ(find_op("Good").qualified_name, "good::Good");
  EXPECT_THAT(error_of(ErrorKind::load, [] { find_op("Refusing"); }), HasSubstr("no licence"));
  EXPECT_THAT(lookup_error("Cut"),
              AllOf(HasSubstr("cut.so"), HasSubstr("truncated"), HasSubstr("/no/such/folder"),
                    Not(HasSubstr("notes.txt"))));
  make("cut.so", {.plugin = "mended", .second_op = "Cut"});
  EXPECT_EQ(find_op("Cut").qualified_name, "mended::Cut");
}

TEST_F(Names, TheWorkingDirectoryIsNeverSearched) {
  make("here.so");
  EXPECT_EQ(in_child([&] {
              fs::current_path(folder);
              int found = 0;
              for (const char* path : {"", ":", "/nowhere:", ":/nowhere", "/nowhere::/nowhere"}) {
                setenv("OPDOCK_PATH", path, 1);
                found += lookup_error("Number") == "no error";
              }
              return found;
            }),
            0);
}

TEST_F(Names, AnAddedFolderCountsAtOnce) {
  make("added.so", {.second_op = "Neg"});
  EXPECT_EQ(in_child([&] {
              find_op("Neg");
              add_to_search_path(folder);
              return find_op("Neg").qualified_name == "numbers::Neg" &&
                     search_path().front() == folder;
            }),
            1);
}

TEST_F(Names, OfAThousandPluginsOnlyThoseUsedAreLoaded) {
  for (int index = 0; index < 1000; ++index) {
    const std::string number = std::to_string(index);
    make("many" + number + ".so", {.plugin = "p" + number, .second_op = "Op" + number});
  }
  setenv("OPDOCK_PATH", folder.c_str(), 1);
  EXPECT_EQ(in_child([] {
              const uint64_t generation = registry_generation();
              for (int round = 0; round < 2; ++round) {
                for (int index = 100; index < 250; ++index) {
                  const std::string name = "Op" + std::to_string(index);
                  if (find_op(name).schema->name != name) return 1;
                }
              }
              if (locate_op("Op777").filename() != "many777.so" || list_plugins().size() < 1000)
                return 2;
              if (!is_mapped("many123.so") || is_mapped("many777.so")) return 3;
              return registry_generation() == generation ? 0 : 4;
            }),
            0);
}

}  // namespace
}  // namespace opdock::test
