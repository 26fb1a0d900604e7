#include "cli/npy.hpp"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <fstream>

#include "cli/elements.hpp"
#include "registry/file.hpp"
#include "runtime/layout.hpp"
#include "schema/fail.hpp"

namespace opdock::cli {
namespace {

constexpr std::string_view magic = "\x93NUMPY";

/// In the order of DType.
constexpr std::array<std::string_view, dtype_table.size()> type_codes = {
    "b1", "i1", "i2", "i4", "i8", "u1", "f2", "V2", "f4", "f8"};

struct Header {
  DType dtype = DType::float32;
  bool is_big_endian = false;
  bool is_column_major = false;
  Shape shape;
};

/// Reads the Python dictionary at the head of a file.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : text_(text) {}

  Header parse() {
    std::vector<std::string_view> keys;
    expect("{");
    while (!take("}")) {
      keys.push_back(quoted());
      expect(":");
      parse_value(keys.back());
      take(",");
    }
    std::ranges::sort(keys);
    if (keys != std::vector<std::string_view>{"descr", "fortran_order", "shape"}) refuse();
    return header_;
  }

 private:
  [[noreturn]] static void refuse() { fail(ErrorKind::value, "its header is damaged"); }

  bool take(std::string_view word) {
    text_.remove_prefix(std::min(text_.find_first_not_of(" \t\r\n"), text_.size()));
    const bool is_next = text_.starts_with(word);
    if (is_next) text_.remove_prefix(word.size());
    return is_next;
  }

  void expect(std::string_view word) {
    if (!take(word)) refuse();
  }

  std::string_view quoted() {
    if (!take("'")) expect("\"");
    const size_t end = text_.find_first_of("'\"");
    if (end == std::string_view::npos) refuse();
    return std::exchange(text_, text_.substr(end + 1)).substr(0, end);
  }

  void parse_value(std::string_view key) {
    if (key == "descr") return parse_dtype();
    if (key == "shape") return parse_shape();
    header_.is_column_major = take("True");
    if (!header_.is_column_major) expect("False");
  }

  void parse_dtype() {
    if (take("[")) fail(ErrorKind::value, "it has a structured dtype, expected plain numbers");
    const std::string_view description = quoted();
    header_.is_big_endian = description.starts_with('>');
    const std::string_view code =
        description.substr(std::min(description.find_first_not_of("<>|="), description.size()));
    const auto* known = std::ranges::find(type_codes, code);
    if (known == type_codes.end()) {
      fail(ErrorKind::value,
           "it has the dtype '{}', expected bool, int8 to int64, uint8, bfloat16, or float16 to "
           "float64",
           description);
    }
    header_.dtype = DType(known - type_codes.begin());
  }

  void parse_shape() {
    expect("(");
    while (!take(")")) {
      int64_t size = 0;
      const auto [end, error] = std::from_chars(text_.data(), text_.data() + text_.size(), size);
      if (error != std::errc()) refuse();
      text_.remove_prefix(end - text_.data());
      header_.shape.push_back(size);
      take("L");  // as Python 2 wrote them
      take(",");
    }
  }

  std::string_view text_;
  Header header_;
};

[[noreturn]] void fail_as_truncated(int64_t wanted, int64_t present) {
  fail(ErrorKind::value, "it is truncated: expected {} more bytes, got {}", wanted, present);
}

void read_exactly(std::istream& stream, void* destination, int64_t count) {
  stream.read(static_cast<char*>(destination), count);
  if (stream.gcount() != count) fail_as_truncated(count, stream.gcount());
}

Header read_header(std::istream& stream) {
  std::string start(magic.size() + 2, '\0');
  stream.read(start.data(), std::ssize(start));
  if (start.starts_with("PK")) fail(ErrorKind::value, "it is a .npz archive, expected a .npy file");
  if (!stream || !start.starts_with(magic)) fail(ErrorKind::value, "it is not a .npy file");
  const int version = uint8_t(start[magic.size()]);
  if (version < 1 || version > 3) {
    fail(ErrorKind::value, "it has .npy version {}, expected 1 to 3", version);
  }
  uint32_t length = 0;
  read_exactly(stream, &length, version == 1 ? 2 : 4);
  if (length > 1 << 20) fail(ErrorKind::value, "its header is damaged: it has {} bytes", length);
  std::string text(length, '\0');
  read_exactly(stream, text.data(), length);
  return HeaderParser(text).parse();
}

/// Refuses a header that promises more than the file holds, before that much is allocated.
void check_remaining_bytes(std::istream& stream, int64_t wanted) {
  const std::streampos here = stream.tellg();
  if (here < 0) return;  // a pipe
  const int64_t present = stream.seekg(0, std::ios::end).tellg() - here;
  if (present < wanted) fail_as_truncated(wanted, present);
  stream.seekg(here);
}

Tensor read_tensor(std::istream& stream) {
  const Header header = read_header(stream);
  const int64_t width = size_of(header.dtype);
  const int64_t bytes = checked_element_count(header.shape, header.dtype) * width;
  check_remaining_bytes(stream, bytes);
  Tensor tensor = Tensor::empty(header.shape, header.dtype);
  auto* data = static_cast<uint8_t*>(tensor.data());
  read_exactly(stream, data, bytes);
  if (header.is_big_endian) {
    for (int64_t at = 0; at < bytes; at += width) std::reverse(data + at, data + at + width);
  }
  if (header.dtype == DType::bool_) {
    for (int64_t at = 0; at < bytes; ++at) data[at] = data[at] != 0;
  }
  if (!header.is_column_major) return tensor;
  Shape strides = row_major_strides(Shape(header.shape.rbegin(), header.shape.rend()));
  std::ranges::reverse(strides);
  return copy_to_cpu(tensor.view(header.shape, strides));
}

}  // namespace

Tensor read_npy(std::istream& stream, std::string_view origin) {
  try {
    return read_tensor(stream);
  } catch (const Error& error) {
    fail(error.kind(), "{}: {}", origin, error.what());
  }
}

Tensor read_npy_file(const std::string& path) {
  std::ifstream stream(path, std::ios::binary);
  if (!stream) {
    fail(ErrorKind::value, "{}: {}; an input is a .npy file or a literal such as \"[1,4,9]\"", path,
         last_system_error());
  }
  if (std::filesystem::is_directory(path)) {
    fail(ErrorKind::value, "{}: this is a folder, expected a .npy file", path);
  }
  return read_npy(stream, path);
}

std::string npy_header(DType dtype, Dims shape) {
  std::string sizes;
  for (const int64_t size : shape) sizes += fmt::format("{}, ", size);
  std::string text = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}), }}",
                                 size_of(dtype) == 1 ? '|' : '<', type_codes[size_t(dtype)], sizes);
  const size_t prefix_size = magic.size() + 4;
  text.append(63 - (prefix_size + text.size()) % 64, ' ').push_back('\n');
  return std::string(magic) + '\1' + '\0' + char(text.size() % 256) + char(text.size() / 256) +
         text;
}

}  // namespace opdock::cli
