// nlohmann's own documents drop a repeated key, have no depth limit, and keep order only in
// quadratic time. So its events build ours.
#include <nlohmann/json.hpp>

#include "schema/json.hpp"
#include "schema/limits.hpp"
#include "schema/text.hpp"

namespace opdock::json {
namespace {

using Items = std::vector<Value>;
using Members = std::vector<Member>;

class Builder {
 public:
  explicit Builder(std::string_view text) : text_(text) {}
  Document take() { return std::move(document_); }

  bool null() { return add({}, "null"); }
  bool boolean(bool value) { return add({value}, value ? "true" : "false"); }
  bool number_integer(int64_t value) { return add({value}, std::to_string(value)); }
  bool number_unsigned(uint64_t value) {
    return value <= INT64_MAX ? number_integer(int64_t(value))
                              : add({double(value)}, std::to_string(value));
  }
  bool number_float(double value, std::string spelling) {
    // The library hands over the decimal point of the process's locale.
    std::replace(spelling.begin(), spelling.end(), ',', '.');
    return add({value}, spelling);
  }
  bool string(const std::string& value) { return add({value}, quote(value)); }
  static bool binary(const nlohmann::json::binary_t&) { return false; }

  bool start_array(size_t) { return open({Items()}, "["); }
  bool end_array() { return close(']'); }
  bool start_object(size_t) { return open({Members()}, "{"); }

  bool key(const std::string& key) {
    auto& members = std::get<Members>(open_.back()->held);
    document_.compact_text += (members.empty() ? "" : ",") + quote(key) + ':';
    members.push_back({key});
    return true;
  }

  bool end_object() {
    std::vector<std::string_view> keys;
    for (const Member& member : std::get<Members>(open_.back()->held))
      keys.emplace_back(member.key);
    std::sort(keys.begin(), keys.end());
    if (const auto twice = std::adjacent_find(keys.begin(), keys.end()); twice != keys.end()) {
      refuse_at(path(), fmt::format("duplicate key '{}'", excerpt(*twice)));
    }
    return close('}');
  }

  bool parse_error(size_t position, const std::string& token, const std::exception& error) const {
    // The message starts with an id and a position, and may quote bytes that are not text.
    std::string problem = error.what();
    const std::string quoted = "; last read: '" + token + "'";
    if (const size_t at = problem.find(quoted); at != problem.npos)
      problem.erase(at, quoted.size());
    const size_t dash = problem.find(" - ");
    problem.erase(0, dash == problem.npos ? problem.find(' ') + 1 : dash + 3);

    const std::string_view before = text_.substr(0, std::max<size_t>(position, 1) - 1);
    const size_t last_mark = before.find_last_not_of(" \t\r\n");
    if (last_mark != before.npos && before[last_mark] == ',' &&
        (problem.starts_with("unexpected '}'") || problem.starts_with("unexpected ']'"))) {
      problem = "JSON allows no comma after the last item";
    } else if (problem.starts_with("invalid literal")) {
      problem =
          R"(the only bare words are true, false and null; text, "inf" and "nan" take double quotes)";
    }
    fail(ErrorKind::load, "line {}, column {}: not valid JSON: {}",
         std::count(before.begin(), before.end(), '\n') + 1,
         before.size() - (before.rfind('\n') + 1) + 1, excerpt(problem));
  }

 private:
  // Of the innermost open value.
  std::string path() const {
    std::string path;
    for (size_t level = 0; level + 1 < open_.size(); ++level) {
      if (const auto* items = std::get_if<Items>(&open_[level]->held)) {
        path += fmt::format("[{}]", items->size() - 1);
      } else {
        path += (level == 0 ? "" : ".") + excerpt(std::get<Members>(open_[level]->held).back().key);
      }
    }
    return path;
  }

  Value& next_place() {
    if (open_.empty()) return document_.root;
    auto* items = std::get_if<Items>(&open_.back()->held);
    if (!items) return std::get<Members>(open_.back()->held).back().value;
    if (!items->empty()) document_.compact_text += ',';
    return items->emplace_back();
  }

  bool add(Value value, std::string_view spelling) {
    last_ = &(next_place() = std::move(value));
    document_.compact_text += spelling;
    return true;
  }

  bool open(Value container, std::string_view bracket) {
    if (open_.size() == limits::schema_depth) {
      refuse_at(excerpt(path()),
                fmt::format("the schema is more than {} levels deep", limits::schema_depth));
    }
    add(std::move(container), bracket);
    open_.push_back(last_);
    return true;
  }

  bool close(char bracket) {
    document_.compact_text += bracket;
    open_.pop_back();
    return true;
  }

  std::string_view text_;
  Document document_;
  std::vector<Value*> open_;
  Value* last_ = nullptr;
};

}  // namespace

std::string quote(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

Document parse(std::string_view text) {
  if (text.size() > limits::schema_bytes) {
    fail(ErrorKind::load, "the schema has {} bytes, more than the limit of {} MiB", text.size(),
         limits::schema_bytes >> 20);
  }
  // The library would take a zero byte for the end of the text.
  if (text.find('\0') != text.npos) {
    fail(ErrorKind::load, "the file has zero bytes, as UTF-16 text does; save it as UTF-8");
  }
  Builder builder(text);
  nlohmann::json::sax_parse(text, &builder, nlohmann::json::input_format_t::json, /*strict=*/true,
                            /*ignore_comments=*/true);
  return builder.take();
}

}  // namespace opdock::json
