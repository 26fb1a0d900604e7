#pragma once

#include <opdock/error.hpp>
#include <opdock/registry.hpp>

#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <functional>

namespace opdock::test {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;

inline std::string read_bytes(const fs::path& path) {
  std::string bytes(fs::file_size(path), '\0');
  std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes));
  return bytes;
}

/// In place, as `cp` writes.
inline fs::path write_bytes(const fs::path& path, const std::string& bytes) {
  fs::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

struct Filling {
  std::string plugin = "numbers";
  char number = '1';
  char table = '-';
  std::string second_op;  // an element-wise op of x and y, with these keys
  std::string keys = R"("formula": {"y": "x"})";
  const char* blank = BLANK_PLUGIN;

  std::string bytes() const {
    const std::string tensors =
        R"("inputs": [{"name": "x", "type": "float32"}], "outputs": [{"name": "y", "type": "float32")";
    std::string schema = R"({"plugin": ")" + plugin +
                         R"(", "version": "1", "ops": [{"name": "Number", )" + tensors +
                         R"(, "like": "x"}], "kernels": {"cpu": {"forward": "f"}}})";
    if (!second_op.empty()) {
      schema += R"(, {"name": ")" + second_op + R"(", "pattern": "elementwise", )" + tensors +
                "}], " + keys + "}";
    }
    schema += "]}";
    std::string file = read_bytes(blank);
    file.replace(file.find("SCHEMA:"), schema.size(), schema);
    return file.replace(file.find("SETTING:") + 8, 2, {number, table});
  }
};

inline int number_of(const Op& op) { return op.kernels.at(0).at("").run(nullptr); }

inline std::string error_of(ErrorKind kind, const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), kind) << error.what();
    return error.what();
  }
  return "no error";
}

inline std::string load_error(const fs::path& path) {
  return error_of(ErrorKind::load, [&] { load_plugin(path); });
}

inline std::string lookup_error(std::string_view name) {
  return error_of(ErrorKind::lookup, [&] { find_op(name); });
}

/// What `work` returns in a forked child, or -1 when that crashes or hangs.
inline int in_child(const std::function<int()>& work) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    [&]() noexcept { _exit(work()); }();
  }
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

/// Gives each test a folder, and an empty registry.
class RegistryTest : public testing::Test {
 protected:
  RegistryTest() {
    std::string name = fs::canonical(fs::temp_directory_path()) / "opdock régistry XXXXXX";
    folder = mkdtemp(name.data());
    unsetenv("OPDOCK_PATH");
  }

  ~RegistryTest() override {
    unsetenv("OPDOCK_PATH");
    fs::remove_all(folder);
    for (const PluginEntry& entry : list_plugins()) {
      if (entry.rank != PluginRank::shipped && entry.schema) unload_plugin(load_plugin(entry.path));
    }
  }

  fs::path make(const fs::path& name, const Filling& filling = {}) const {
    return write_bytes(folder / name, filling.bytes());
  }

  fs::path folder;
};

}  // namespace opdock::test
