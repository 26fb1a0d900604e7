#include "schema/json.hpp"
#include "schema/text.hpp"

namespace opdock::json {
namespace {

std::string describe(Kinds kinds) {
  constexpr std::array names = {"null",     "true or false", "an integer", "a number",
                                "a string", "a list",        "an object"};
  std::vector<std::string> accepted;
  for (size_t i = 0; i < names.size(); ++i) {
    const bool is_covered_by_number = (1 << i) == integer && (kinds & real) != 0;
    if ((kinds >> i & 1) != 0 && !is_covered_by_number) accepted.emplace_back(names[i]);
  }
  return alternatives(accepted);
}

}  // namespace

void refuse_at(std::string_view path, std::string_view problem) {
  fail(ErrorKind::load, "{}{}{}", path, path.empty() ? "" : ": ", problem);
}

void Node::expect(Kinds kinds) const {
  if (is(kinds)) return;
  refuse("expected {}, got {}", describe(kinds),
         is(string) ? quote(excerpt(text())) : describe(Kinds(1 << value_->held.index())));
}

bool Node::flag() const {
  expect(boolean);
  return std::get<bool>(value_->held);
}

double Node::number() const {
  expect(Kinds::number);
  return is(real) ? std::get<double>(value_->held) : double(std::get<int64_t>(value_->held));
}

const std::string& Node::text() const {
  expect(string);
  return std::get<std::string>(value_->held);
}

std::vector<Node> Node::items() const {
  expect(list);
  std::vector<Node> items;
  for (const Value& item : std::get<std::vector<Value>>(value_->held)) {
    items.emplace_back(item, fmt::format("{}[{}]", path_, items.size()));
  }
  return items;
}

Node Node::child(const Member& member) const {
  return Node(member.value, path_ + (path_.empty() ? "" : ".") + excerpt(member.key), member.key);
}

std::vector<Node> Node::members() const {
  expect(object);
  std::vector<Node> members;
  for (const Member& member : std::get<std::vector<Member>>(value_->held)) {
    if (member.key != "$schema" && !member.key.starts_with("x-")) members.push_back(child(member));
  }
  return members;
}

std::optional<Node> Node::find(std::string_view key) const {
  expect(object);
  for (const Member& member : std::get<std::vector<Member>>(value_->held)) {
    if (member.key == key) return child(member);
  }
  return std::nullopt;
}

Node Node::at(std::string_view key) const {
  std::optional<Node> found = find(key);
  if (!found) refuse("the key '{}' is missing", key);
  return std::move(*found);
}

bool Node::flag_or(std::string_view key, bool fallback) const {
  const auto found = find(key);
  return found ? found->flag() : fallback;
}

std::string Node::text_or_empty(std::string_view key) const {
  const auto found = find(key);
  return found ? found->text() : "";
}

std::vector<Node> Node::items_or_none(std::string_view key) const {
  const auto found = find(key);
  return found ? found->items() : std::vector<Node>();
}

std::vector<Node> Node::members_or_none(std::string_view key) const {
  const auto found = find(key);
  return found ? found->members() : std::vector<Node>();
}

}  // namespace opdock::json
