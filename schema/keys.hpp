// The one table of a schema's keys. The parser checks files against it, and the JSON Schema for
// editors is written from it.
#pragma once

#include <opdock/dtype.hpp>

#include <array>
#include <span>

#include "schema/json.hpp"

namespace opdock {

// Each in the order of its enum.
inline constexpr std::array<std::string_view, 7> attr_type_names = {
    "bool", "int", "float", "string", "int[]", "float[]", "dtype"};
inline constexpr std::array<std::string_view, 3> pattern_names = {"general", "elementwise",
                                                                  "reduction"};
inline constexpr std::array<std::string_view, 5> reduce_op_names = {"sum", "mean", "prod", "min",
                                                                    "max"};

struct Key {
  std::string_view name;
  json::Kinds kinds;
  std::string_view doc;
  bool required = false;
  const Key* keys = nullptr;  // of the object here, or of each object in the list here
  size_t key_count = 0;
  std::span<const std::string_view> choices;  // for the string here, or the strings in its members

  std::span<const Key> nested() const { return {keys, key_count}; }
};

/// The whole file, as the value of a key.
const Key& root_key();

/// Refuses unknown and missing keys, and values of the wrong kind, at every level.
void check_keys(const json::Node& node, const Key& key);

/// The place in `choices` of the string at `node`.
size_t read_choice(const json::Node& node, std::span<const std::string_view> choices);

DType read_dtype(const json::Node& node);

/// For an example's tensor that is written as an object.
const Key& example_tensor_key();

}  // namespace opdock
