// A JSON document whose objects keep their order, and a cursor that knows its path.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "schema/fail.hpp"

namespace opdock::json {

/// A set of these says what a place accepts. In the order of Value's alternatives.
enum Kinds : uint8_t {
  null = 1,
  boolean = 2,
  integer = 4,
  real = 8,
  string = 16,
  list = 32,
  object = 64,
  number = integer | real,
};

constexpr Kinds operator|(Kinds a, Kinds b) { return Kinds(uint8_t(a) | uint8_t(b)); }

struct Member;

struct Value {
  std::variant<std::monostate, bool, int64_t, double, std::string, std::vector<Value>,
               std::vector<Member>>
      held;
};

struct Member {
  std::string key;
  Value value;
};

struct Document {
  Value root;
  std::string compact_text;
};

/// Accepts comments and a byte-order mark. Throws a load error that gives the line or the path.
Document parse(std::string_view text);

std::string quote(std::string_view text);

/// Throws a load error about the value at `path`.
[[noreturn]] void refuse_at(std::string_view path, std::string_view problem);

/// Each accessor refuses a value of another kind.
class Node {
 public:
  explicit Node(const Value& value, std::string path = "", std::string_view key = "")
      : value_(&value), path_(std::move(path)), key_(key) {}

  const Value& value() const { return *value_; }
  const std::string& path() const { return path_; }
  std::string_view key() const { return key_; }

  bool is(Kinds kinds) const { return (kinds >> value_->held.index() & 1) != 0; }
  void expect(Kinds kinds) const;

  bool flag() const;
  double number() const;
  const std::string& text() const;
  std::vector<Node> items() const;

  /// Leaves out `$schema` and `x-*`, which are for other tools.
  std::vector<Node> members() const;

  std::optional<Node> find(std::string_view key) const;
  Node at(std::string_view key) const;
  bool flag_or(std::string_view key, bool fallback) const;
  std::string text_or_empty(std::string_view key) const;
  std::vector<Node> items_or_none(std::string_view key) const;
  std::vector<Node> members_or_none(std::string_view key) const;

  template <class... Args>
  [[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... arguments) const {
    refuse_at(path_, fmt::vformat(format, fmt::make_format_args(arguments...)));
  }

 private:
  Node child(const Member& member) const;

  const Value* value_;
  std::string path_;
  std::string_view key_;  // in the object that holds it
};

}  // namespace opdock::json
