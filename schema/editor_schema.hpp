#pragma once

#include <string>

namespace opdock {

/// A JSON Schema (draft 7) for plugin schemas, which gives editors completion and hints.
std::string editor_json_schema();

}  // namespace opdock
