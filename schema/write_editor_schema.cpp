// Run by the build: prints the JSON Schema for editors.
#include <cstdio>

#include "schema/editor_schema.hpp"

int main() {
  return std::fputs(opdock::editor_json_schema().c_str(), stdout) < 0 || std::fflush(stdout) != 0;
}
