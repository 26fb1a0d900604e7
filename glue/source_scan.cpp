#include "glue/source_scan.hpp"

#include <algorithm>
#include <optional>

#include "schema/syntax.hpp"

namespace opdock::glue {
namespace {

struct Token {
  std::string_view text;
  int line = 0;
};

/// Identifiers may have any letter of Unicode.
bool is_in_word(char letter) {
  return is_word_letter(letter) || static_cast<unsigned char>(letter) >= 0x80;
}

bool is_name(std::string_view token) {
  return is_in_word(token[0]) && !is_digit(token[0]) && token.back() != '"';
}

/// The length of the comment, literal, word or other token that `text` starts with.
size_t token_length(std::string_view text) {
  const auto through = [&](std::string_view closer, size_t from) {
    const size_t found = text.find(closer, from);
    return found == std::string_view::npos ? text.size() : found + closer.size();
  };
  if (text.starts_with("//")) return std::min(text.find('\n'), text.size());
  if (text.starts_with("/*")) return through("*/", 2);
  if (text.starts_with("\\\r\n")) return 3;
  if (text.starts_with("::") || text.starts_with("\\\n")) return 2;
  size_t end = 1;
  if (text[0] == '"' || text[0] == '\'') {
    while (end < text.size() && text[end] != text[0] && text[end] != '\n') {
      end += text[end] == '\\' ? 2 : 1;
    }
    return end < text.size() && text[end] == text[0] ? end + 1 : std::min(end, text.size());
  }
  if (!is_in_word(text[0])) return 1;
  const bool is_number = is_digit(text[0]);
  while (end < text.size() && (is_in_word(text[end]) || (is_number && text[end] == '\''))) {
    ++end;
  }
  if (end <= 3 && text.substr(end - 1).starts_with("R\"")) {
    const std::string_view delimiter = text.substr(end + 1, text.find('(', end) - end - 1);
    return through(")" + std::string(delimiter) + "\"", end);
  }
  return end;
}

/// Tokens, line by line, without comments.
std::vector<std::vector<Token>> split_into_lines(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::vector<std::vector<Token>> lines(1);
  for (int line = 1; !text.empty();) {
    const std::string_view token = text.substr(0, token_length(text));
    const bool is_blank = static_cast<unsigned char>(token[0]) <= ' ' || token[0] == '\\' ||
                          token.starts_with("//") || token.starts_with("/*");
    if (token == "\n") lines.emplace_back();
    if (!is_blank) lines.back().push_back({token, line});
    line += int(std::ranges::count(token, '\n'));
    text.remove_prefix(token.size());
  }
  return lines;
}

/// Notes the includes and identifiers, and gives the tokens that are no part of a directive.
std::vector<Token> read_code(std::string_view text, SourceScan& scan) {
  std::vector<Token> code;
  int disabled_depth = 0;
  for (const std::vector<Token>& line : split_into_lines(text)) {
    const bool is_directive = !line.empty() && line[0].text == "#";
    const std::string_view directive = is_directive && line.size() > 1 ? line[1].text : "";
    if (disabled_depth > 0) {
      if (directive.starts_with("if")) ++disabled_depth;
      if (directive == "endif" || (disabled_depth == 1 && directive.starts_with("el"))) {
        --disabled_depth;
      }
      continue;
    }
    if (directive == "if" && line.size() == 3 && line[2].text == "0") disabled_depth = 1;
    if (directive == "include") {
      const std::string_view name = line.back().text;
      if (name[0] == '"') scan.includes.emplace_back(name.substr(1, name.size() - 2));
      continue;
    }
    for (const Token& token : line) {
      if (is_name(token.text)) scan.mentions.emplace(token.text, token.line);
      if (!is_directive) code.push_back(token);
    }
  }
  return code;
}

/// The index of the token that closes the bracket at `open`.
size_t matching(const std::vector<Token>& code, size_t open, std::string_view closer) {
  int depth = 0;
  for (size_t at = open; at < code.size(); ++at) {
    if (code[at].text == code[open].text) ++depth;
    if (code[at].text == closer && --depth == 0) return at;
  }
  return code.size();
}

/// Where the tokens [start, brace) open a namespace or `extern "C"`, what that adds to names.
std::optional<std::string> opened_scope(const std::vector<Token>& code, size_t start,
                                        size_t brace) {
  if (brace >= start + 2 && code[brace - 2].text == "extern") return "";
  for (size_t at = start; at < brace; ++at) {
    if (code[at].text != "namespace") continue;
    if (at + 1 == brace || (at > start && code[at - 1].text == "inline")) return "";
    std::string name;
    while (++at < brace) name += code[at].text;
    return name + "::";
  }
  return std::nullopt;
}

bool allows_repetition(const Token& token) {
  return token.text == "template" || token.text == "inline" || token.text == "static" ||
         token.text == "constexpr";
}

/// The identifier at `last`, with the qualifiers before it.
std::string qualified_name(const std::vector<Token>& code, size_t last) {
  size_t first = last;
  while (first >= 1 && code[first - 1].text == "::") first -= std::min<size_t>(first, 2);
  std::string name;
  for (size_t at = first; at <= last; ++at) name += code[at].text;
  return name;
}

}  // namespace

std::vector<std::string_view> code_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    size_t end = 0;
    while (end < text.size() && text[end] != '\n') end += token_length(text.substr(end));
    lines.push_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return lines;
}

SourceScan scan_source(std::string_view text) {
  SourceScan scan;
  const std::vector<Token> code = read_code(text, scan);
  std::vector<std::string> prefixes = {""};
  size_t start = 0;            // of the current declaration
  std::vector<size_t> called;  // its identifiers that a parenthesis follows
  for (size_t at = 0; at < code.size(); ++at) {
    const std::string_view token = code[at].text;
    if (token == "(") {
      if (at > start && is_name(code[at - 1].text)) called.push_back(at - 1);
      at = matching(code, at, ")");
      continue;
    }
    if (token == "{") {
      if (const auto scope = opened_scope(code, start, at)) {
        prefixes.push_back(prefixes.back() + *scope);
      } else {
        for (const size_t name : called) {
          scan.definitions.emplace(prefixes.back() + qualified_name(code, name), code[name].line);
        }
        if (!called.empty() && std::none_of(&code[start], &code[at], allows_repetition)) {
          scan.has_plain_definition = true;
        }
        at = matching(code, at, "}");
      }
    } else if (token == "}") {
      if (prefixes.size() > 1) prefixes.pop_back();
    } else if (token != ";") {
      continue;
    }
    start = at + 1;
    called.clear();
  }
  return scan;
}

}  // namespace opdock::glue
