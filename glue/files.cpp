#include "glue/files.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <sstream>

#include "schema/fail.hpp"

namespace opdock::glue {
namespace {

std::string reason(int error = errno) { return std::generic_category().message(error); }

std::string escape_for_make(const Path& path) {
  std::string escaped;
  for (const char letter : path.string()) {
    if (letter == ' ' || letter == '#') escaped += '\\';
    if (letter == '$') escaped += '$';
    escaped += letter;
  }
  return escaped;
}

}  // namespace

std::string read_file(const Path& file) {
  std::ifstream stream(file, std::ios::binary);
  if (!stream || std::filesystem::is_directory(file)) {
    fail(ErrorKind::runtime, "cannot read {}: {}", file.string(), reason(stream ? EISDIR : errno));
  }
  std::ostringstream text;
  text << stream.rdbuf();
  return std::move(text).str();
}

void write_if_changed(const Path& file, std::string_view text) {
  if (std::filesystem::exists(file) && read_file(file) == text) return;
  std::ofstream stream(file, std::ios::binary);
  stream << text;
  stream.close();
  if (!stream) fail(ErrorKind::runtime, "cannot write {}: {}", file.string(), reason());
}

void write_depfile(const Path& depfile, const Path& target, const std::vector<Path>& inputs) {
  std::string rule = escape_for_make(target) + ":";
  for (const Path& input : inputs) rule += " \\\n  " + escape_for_make(input);
  write_if_changed(depfile, rule + "\n");
}

std::vector<Path> read_depfile(const Path& depfile) {
  const std::string text = read_file(depfile) + "\n";
  std::vector<Path> inputs;
  std::string word;
  bool past_target = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const std::string_view pair = std::string_view(text).substr(at, 2);
    if (pair == "\\ " || pair == "\\#" || pair == "$$") {
      word += text[++at];
    } else if (pair == "\\\n") {
      ++at;
    } else if (text[at] == ' ' || text[at] == '\n') {
      if (past_target && !word.empty()) inputs.emplace_back(word);
      past_target = past_target || word.ends_with(':');
      word.clear();
      if (text[at] == '\n') break;
    } else {
      word += text[at];
    }
  }
  return inputs;
}

bool run_program(const Words& command) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail(ErrorKind::runtime, "cannot run {}: {}", command[0], reason(error));

  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) fail(ErrorKind::runtime, "cannot wait for {}: {}", command[0], reason());
  }
  return WIFEXITED(status) && WEXITSTATUS(status) == 0;
}

}  // namespace opdock::glue
