// NumPy's .npy files. bfloat16 is the two-byte void dtype that ml_dtypes saves.
#pragma once

#include <opdock/tensor.hpp>

#include <iosfwd>

namespace opdock::cli {

/// Reads versions 1 to 3, in any byte order and either memory order, to a row-major CPU tensor.
/// Throws a value error that names `origin`.
Tensor read_npy(std::istream& stream, std::string_view origin);
Tensor read_npy_file(const std::string& path);

/// What comes before the row-major elements in a file of version 1.
std::string npy_header(DType dtype, Dims shape);

}  // namespace opdock::cli
