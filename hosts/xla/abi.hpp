// The part of XLA's foreign function interface that the handler uses, at version 0.1.
// tests/hosts/xla_abi_check.cpp compares it with jaxlib's header.
#pragma once

#include <opdock/dtype.hpp>

namespace opdock::xla {

inline constexpr int metadata_extension = 1;
inline constexpr int invalid_argument = 3, resource_exhausted = 8, internal = 13;

/// XLA's number for each DType.
inline constexpr std::array<int, dtype_table.size()> dtype_codes = {1, 2,  3,  4,  5,
                                                                    6, 10, 16, 11, 12};

struct Extension {
  size_t size;
  int type;
  Extension* next;
};

struct Version {
  size_t size;
  Extension* extensions;
  int major, minor;
};

struct Metadata {
  size_t size;
  Version version;
  uint32_t traits;
};

struct MetadataExtension {
  Extension base;
  Metadata* metadata;
};

struct Buffer {
  size_t size;
  Extension* extensions;
  int dtype;
  void* data;
  int64_t rank;
  int64_t* dims;
};

struct Buffers {
  size_t size;
  Extension* extensions;
  int64_t count;
  int* kinds;
  Buffer** buffers;
};

struct Scalar {
  int dtype;
  void* value;
};

struct Attributes {
  size_t size;
  Extension* extensions;
  int64_t count;
  int* kinds;
  void** names;
  void** values;  // sorted by name
};

struct Failure;
struct Context;

struct NewFailure {
  size_t size;
  Extension* extensions;
  const char* message;
  int code;
};

template <class Answer>
struct Query {
  size_t size;
  Extension* extensions;
  Context* context;
  Answer answer;
};

struct Api {
  size_t size;
  Extension* extensions;
  Version version;
  const void* internal;
  Failure* (*create_failure)(NewFailure*);
  std::array<void*, 3> unused;
  Failure* (*get_stream)(Query<void*>*);
  std::array<void*, 12> also_unused;
  Failure* (*get_device_ordinal)(Query<int32_t>*);
};

struct CallFrame {
  size_t size;
  Extension* extensions;
  const Api* api;
  Context* context;
  int stage;
  Buffers inputs, outputs;
  Attributes attributes;
};

}  // namespace opdock::xla
