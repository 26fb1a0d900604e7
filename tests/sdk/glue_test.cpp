// The generator's reading of sources, and of the files that compilers write.
#include <gmock/gmock.h>
#include <unistd.h>

#include <random>

#include "glue/sources.hpp"

namespace opdock::glue {
namespace {

using testing::ElementsAre;
using testing::Key;
using testing::Pair;

TEST(SourceScan, FindsDefinitionsAndNothingElse) {
  const SourceScan scan = scan_source(R"source(#include "mine.hpp"
#include <vector>
// int in_comment() {}
/* int in_block() {
} */
const char* text = "int in_string() {";
const char* raw = R"x(int in_raw() { )" })x";
const char brace = '{';
const int big = 1'000;
int declared(int x);
const int value = called(1);
#define MACRO(name) \
  int name() {
#if 0
#ifdef NESTED
#endif
int disabled() {}
#else
int enabled() { return inner(1); }
#endif
struct Plan { int method() { return 0; } };
template <class T, class = decltype(probe(T()))>
auto generic(T x) noexcept -> decltype(other(x)) { return x; }
namespace outer::inner { namespace { inline namespace v1 { void deep() {} } } }
extern "C" { void plain() {} }
void outer::qualified() {}
)source");
  EXPECT_THAT(
      scan.definitions,
      testing::IsSupersetOf({Pair("enabled", 19), Pair("generic", 23), Pair("plain", 25),
                             Pair("outer::inner::deep", 24), Pair("outer::qualified", 26)}));
  for (const char* name : {"declared", "called", "name", "inner", "method", "probe", "other"}) {
    EXPECT_TRUE(scan.mentions.contains(name) && !scan.definitions.contains(name)) << name;
  }
  for (const char* name : {"in_comment", "in_block", "in_string", "in_raw", "disabled"}) {
    EXPECT_FALSE(scan.mentions.contains(name)) << name;
  }
  EXPECT_THAT(scan.includes, ElementsAre("mine.hpp"));
}

TEST(SourceScan, ReadsFilesAsEditorsSaveThem) {
  const SourceScan scan =
      scan_source("\xEF\xBB\xBF#include \"é.hpp\"\r\n#define A \\\r\n {\r\nint f() {}\r\n");
  EXPECT_THAT(scan.includes, ElementsAre("é.hpp"));
  EXPECT_THAT(scan.definitions, ElementsAre(Pair("f", 4)));
}

TEST(SourceScan, KeepsWhatComesBeforeBrokenText) {
  const Words pieces = {"{", "}",  "(",  ")", "\"", "'",         "R\"",    "/*",      "//",  "\\",
                        "#", "\n", "::", " ", "g",  "namespace", "extern", "include", "if 0"};
  std::mt19937 random(1);
  for (int round = 0; round < 5000; ++round) {
    std::string text = "int f() {}\n";
    for (int count = 0; count < 12; ++count) text += pieces[random() % pieces.size()];
    ASSERT_THAT(scan_source(text).definitions, testing::Contains(Key("f"))) << text;
  }
}

class InFolder : public testing::Test {
 protected:
  InFolder() { std::filesystem::create_directories(folder_); }
  ~InFolder() override { std::filesystem::remove_all(folder_); }

  void list(const char* name, const char* text) {
    write_if_changed(folder_ / name, text);
    sources_.add(folder_ / name, kind_of_source(name).value_or(SourceKind::cpp));
  }

  int source_of(const char* function, SourceKind likeliest = SourceKind::header) const {
    const auto place = sources_.find(function, {likeliest, SourceKind::cpp});
    return place ? int(place->source) : -1;
  }

  Path folder_ = Path(testing::TempDir()) / ("opdock_glue_" + std::to_string(getpid()));
  Sources sources_;
};

TEST_F(InFolder, AFunctionGoesToTheSourceThatDefinesIt) {
  write_if_changed(folder_ / "unlisted.hpp", "#include \"b.hpp\"\nint included() {}");
  write_if_changed(folder_ / "b.hpp", "");
  list("a.hpp", "int in_cpp(); int caller() { return shared() + made(); }");
  list("b.hpp", "#include \"unlisted.hpp\"\nint shared() {}");
  list("c.cpp", "#include \"b.hpp\"\nint in_cpp() {}\nvoid launch() {}\nMAKE(by_macro)");
  list("d.cu", "void launch() {}");
  EXPECT_EQ(source_of("shared"), 1);
  EXPECT_EQ(source_of("included"), 1);
  EXPECT_EQ(source_of("in_cpp"), 2);
  EXPECT_EQ(source_of("by_macro"), 2);
  EXPECT_EQ(source_of("launch", SourceKind::cpp), 2);
  EXPECT_EQ(source_of("launch", SourceKind::cuda), 3);
  EXPECT_EQ(source_of("absent"), -1);
}

TEST_F(InFolder, OverloadsNeedOneSourceThatSeesThemAll) {
  list("a.hpp", "float f(float) {}");
  list("b.hpp", "double f(double) {}");
  EXPECT_THAT([&] { source_of("f"); }, testing::ThrowsMessage<std::runtime_error>(
                                           testing::ContainsRegex("both .*a.hpp and .*b.hpp")));
  list("both.hpp", "#include \"a.hpp\"\n#include \"b.hpp\"");
  EXPECT_EQ(source_of("f"), 2);
}

TEST_F(InFolder, ADepfileKeepsAwkwardPaths) {
  const Path depfile = folder_ / "unit.d";
  write_if_changed(depfile, "a\\ b.o: /x\\ y/é.hpp \\\n /c\\#1/$$d.hpp\nother: ignored\n");
  const std::vector<Path> inputs = {"/x y/é.hpp", "/c#1/$d.hpp"};
  EXPECT_EQ(read_depfile(depfile), inputs);
  write_depfile(depfile, "a b.o", inputs);
  EXPECT_EQ(read_depfile(depfile), inputs);
}

}  // namespace
}  // namespace opdock::glue
