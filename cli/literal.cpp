#include "cli/literal.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "cli/elements.hpp"
#include "schema/fail.hpp"
#include "schema/text.hpp"

namespace opdock::cli {
namespace {

constexpr std::string_view spaces = " \t\r\n";

template <class T>
std::errc read_whole(std::string_view word, T& value) {
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  return end == word.data() + word.size() ? error : std::errc::invalid_argument;
}

std::optional<Number> to_number(std::string_view word) {
  if (word == "true" || word == "True") return Number{NumberKind::boolean, 1, 1};
  if (word == "false" || word == "False") return Number{NumberKind::boolean, 0, 0};
  const bool is_quoted = word.size() > 2 && word.front() == '"' && word.back() == '"';
  if (is_quoted) word = word.substr(1, word.size() - 2);
  if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);

  Number number;
  const std::errc error = read_whole(word, number.real);
  if (error == std::errc::invalid_argument) return std::nullopt;
  // Too large or too small for a double: this gives the infinity or the zero.
  if (error != std::errc()) number.real = std::strtod(std::string(word).c_str(), nullptr);
  if (is_quoted && std::isfinite(number.real)) return std::nullopt;
  if (read_whole(word, number.integer) == std::errc()) number.kind = NumberKind::integer;
  return number;
}

/// The number as an integer of `dtype`, where it is one.
std::optional<int64_t> exact_integer(const Number& number, DType dtype) {
  int64_t value = number.integer;
  if (number.kind == NumberKind::real) {
    if (!(std::abs(number.real) < 0x1p63) || number.real != std::trunc(number.real)) return {};
    value = int64_t(number.real);
  }
  const auto [lowest, highest] = integer_limits(dtype);
  return value >= lowest && value <= highest ? std::optional(value) : std::nullopt;
}

class LiteralParser {
 public:
  LiteralParser(std::string_view text, std::string_view subject) : text_(text), subject_(subject) {}

  Literal parse() {
    parse_item(0);
    skip_spaces();
    if (at_ < text_.size()) refuse("expected the end");
    return std::move(literal_);
  }

 private:
  [[noreturn]] void refuse(std::string_view cause) const {
    fail(ErrorKind::value, "{}: cannot read '{}': {} at column {}", subject_, excerpt(text_), cause,
         at_ + 1);
  }

  void skip_spaces() { at_ = std::min(text_.find_first_not_of(spaces, at_), text_.size()); }

  bool take(char letter) {
    skip_spaces();
    const bool is_next = at_ < text_.size() && text_[at_] == letter;
    at_ += is_next;
    return is_next;
  }

  /// Every number, and every empty list's missing numbers, must lie equally deep.
  void reach_bottom(size_t depth) {
    if (rank_.value_or(depth) != depth) refuse("the lists are nested unevenly");
    rank_ = depth;
  }

  void parse_item(size_t depth) {
    if (take('[')) return parse_list(depth);
    const std::string_view word = text_.substr(at_, text_.find_first_of(",[] \t\r\n", at_) - at_);
    const std::optional<Number> number = to_number(word);
    if (!number) refuse("expected a number, true, false or a list");
    reach_bottom(depth);
    literal_.numbers.push_back(*number);
    at_ += word.size();
  }

  void parse_list(size_t depth) {
    if (depth == OPDOCK_MAX_RANK) refuse(fmt::format("more than {} axes", OPDOCK_MAX_RANK));
    if (literal_.shape.size() == depth) literal_.shape.push_back(-1);
    int64_t count = 0;
    while (!take(']')) {
      if (count++ > 0 && !take(',')) refuse("expected ',' or ']'");
      parse_item(depth + 1);
    }
    int64_t& size = literal_.shape[depth];
    if (size >= 0 && size != count) {
      refuse(fmt::format("a list of {} beside one of {} ends", count, size));
    }
    if (count == 0) reach_bottom(depth + 1);
    size = count;
  }

  std::string_view text_, subject_;
  size_t at_ = 0;
  std::optional<size_t> rank_;
  Literal literal_;
};

}  // namespace

NumberKind Literal::kind() const {
  return numbers.empty() ? NumberKind::integer : std::ranges::max(numbers, {}, &Number::kind).kind;
}

bool Literal::fits(DType dtype) const {
  return is_floating(dtype) || std::ranges::all_of(numbers, [&](const Number& number) {
           return exact_integer(number, dtype).has_value();
         });
}

Tensor Literal::to_tensor(DType dtype, std::string_view subject) const {
  Tensor tensor = Tensor::empty(shape, dtype);
  for (int64_t index = 0; index < tensor.size(); ++index) {
    const Number& number = numbers[index];
    if (is_floating(dtype)) {
      set_real(tensor, index, number.real);
    } else if (const std::optional<int64_t> integer = exact_integer(number, dtype)) {
      set_integer(tensor, index, *integer);
    } else {
      fail(ErrorKind::value, "{}: {} cannot hold {}", subject, name_of(dtype),
           number.kind == NumberKind::real ? fmt::format("{}", number.real)
                                           : std::to_string(number.integer));
    }
  }
  return tensor;
}

bool is_literal(std::string_view text) {
  const size_t first = text.find_first_not_of(spaces);
  if (first == std::string_view::npos || text.ends_with(".npy")) return false;
  return text[first] == '[' ||
         to_number(text.substr(first, text.find_last_not_of(spaces) + 1 - first)).has_value();
}

Literal parse_literal(std::string_view text, std::string_view subject) {
  return LiteralParser(text, subject).parse();
}

Literal to_literal(const Tensor& tensor) {
  Literal literal{.shape = {tensor.shape().begin(), tensor.shape().end()}};
  literal.numbers.reserve(tensor.size());
  const bool is_real = is_floating(tensor.dtype());
  for (int64_t index = 0; index < tensor.size(); ++index) {
    literal.numbers.push_back({is_real ? NumberKind::real : NumberKind::integer,
                               real_at(tensor, index), is_real ? 0 : integer_at(tensor, index)});
  }
  return literal;
}

}  // namespace opdock::cli
