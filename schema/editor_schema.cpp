#include "schema/editor_schema.hpp"

#include "schema/keys.hpp"

namespace opdock {
namespace {

using Entries = std::vector<std::string>;

std::string enclose(char opener, const Entries& entries, char closer) {
  std::string text(1, opener);
  for (const std::string& entry : entries) text += (text.size() > 1 ? ", " : "") + entry;
  return text + closer;
}

std::string type_names(json::Kinds kinds) {
  constexpr std::array names = {"null",   "boolean", "integer", "number",
                                "string", "array",   "object"};
  Entries accepted;
  for (size_t i = 0; i < names.size(); ++i) {
    if ((kinds >> i & 1) != 0) accepted.push_back(json::quote(names[i]));
  }
  return enclose('[', accepted, ']');
}

constexpr std::string_view foreign_keys = R"("patternProperties": {"^x-|^[$]schema$": {}})";

Entries describe(const Key& key);

Entries describe_object(std::span<const Key> keys) {
  Entries properties, required;
  for (const Key& key : keys) {
    properties.push_back("\n" + json::quote(key.name) + ": " + enclose('{', describe(key), '}'));
    if (key.required) required.push_back(json::quote(key.name));
  }
  return {R"("required": )" + enclose('[', required, ']'), R"("additionalProperties": false)",
          std::string(foreign_keys), R"("properties": )" + enclose('{', properties, '}')};
}

Entries describe(const Key& key) {
  Entries entries = {R"("description": )" + json::quote(key.doc),
                     R"("type": )" + type_names(key.kinds)};
  if (!key.choices.empty()) {
    Entries choices;
    for (std::string_view choice : key.choices) choices.push_back(json::quote(choice));
    const std::string listed = R"("enum": )" + enclose('[', choices, ']');
    entries.push_back(
        key.kinds == json::string
            ? listed
            : fmt::format(R"({}, "additionalProperties": {{"type": "array", "items": {{{}}}}})",
                          foreign_keys, listed));
  }
  if (key.nested().empty()) return entries;
  Entries object = describe_object(key.nested());
  if (key.kinds == json::list) {
    object.emplace(object.begin(), R"("type": "object")");
    object = {R"("items": )" + enclose('{', object, '}')};
  }
  entries.insert(entries.end(), object.begin(), object.end());
  return entries;
}

}  // namespace

std::string editor_json_schema() {
  Entries entries = describe(root_key());
  entries.emplace(entries.begin(), R"("$schema": "http://json-schema.org/draft-07/schema#")");
  return enclose('{', entries, '}') + '\n';
}

}  // namespace opdock
