// A library of NVIDIA's, opened at run time and never closed.
#pragma once

#include <filesystem>
#include <string>

namespace opdock::nvrtc {

class VendorLibrary {
 public:
  /// A bare name is looked up on the loader's path. Throws a device error with the loader's reason.
  explicit VendorLibrary(const std::filesystem::path& file);

  /// Null when there is no such symbol.
  void* find(const char* name) const;

  /// Throws a device error when there is no such symbol.
  template <class Function>
  void bind(Function*& function, const char* name) const {
    function = reinterpret_cast<Function*>(require(name));
  }

  /// The file that the loader chose.
  const std::filesystem::path& location() const { return location_; }

 private:
  void* require(const char* name) const;

  void* handle_ = nullptr;
  std::filesystem::path location_;
};

/// Empty when the variable is unset.
std::filesystem::path path_from_environment(const char* name);

/// The program or shared library that this code is linked into.
std::filesystem::path own_location();

}  // namespace opdock::nvrtc
