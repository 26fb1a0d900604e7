// What the stand-in driver and a module from the stand-in NVRTC know of each other.
#pragma once

namespace stand_in {

struct Coordinates {
  unsigned x;
};

struct Services {
  Coordinates thread, block;
  void (*barrier)();
  unsigned long (*shuffle_down)(unsigned mask, unsigned long bits, unsigned distance);
  void (*check_access)(const void* address, unsigned long bytes);
  void (*misaligned)(const void* address);
};

/// Exported as "entry_" and the kernel's name.
struct Entry {
  Services** services;
  void (*run)(const void* parameter);
  unsigned long parameter_bytes;
};

/// Followed by a shared library of the host's.
struct ImageHeader {
  int architecture;
  bool is_ptx;
  unsigned long bytes;
};

}  // namespace stand_in
